package streaming_test

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/oneloop-go/oneloop/streaming"
)

type song struct{ ID, Title string }

const tsvType = "text/tab-separated-values"

// titles reads a file in every way that must give the same result.
func titles(t *testing.T, text string) (got []string, err error) {
	t.Helper()
	songs, err := collect(t, streaming.Decode[song](csvInput(strings.NewReader(text)).As(tsvType), streaming.DecodeOptions{}))
	for _, s := range songs {
		got = append(got, s.Title)
	}
	rows, otherErr := collect(t, streaming.Decode[map[string]string](csvInput(iotest.OneByteReader(strings.NewReader(text))), streaming.DecodeOptions{}))
	same := slices.EqualFunc(rows, got, func(row map[string]string, title string) bool { return row["title"] == title })
	if !same || fmt.Sprint(otherErr) != fmt.Sprint(err) {
		t.Errorf("%.200q gave %.40q, %v; but byte by byte, as text/csv, %.40q, %v", text, got, err, rows, otherErr)
	}
	return got, err
}

func TestTSVOfBothKinds(t *testing.T) {
	const header = "id\ttitle\n"
	for text, want := range map[string][]string{
		header + "1\t\"Til dawn\n2\tPlain\n":                               {`"Til dawn`, "Plain"},
		header + "1\t\"Heroes\" (live)\n2\t\"Low\"\n":                      {`"Heroes" (live)`, `"Low"`},
		header + "1\t\"Low\"\n2\tSingle 7\"":                               {`"Low"`, `Single 7"`},
		header + "1\tA 12\" mix\n2\t\"Til dawn\n3\tPlain\n4\tSingle 7\"\n": {`A 12" mix`, `"Til dawn`, "Plain", `Single 7"`},
		header + "1\t\"Til dawn\n2\tSingle 7\"\n3\t\"Heroes\" (live)\n":    {`"Til dawn`, `Single 7"`, `"Heroes" (live)`},
		header + "\"1\tTil dawn\n2\tSingle 7\"\n":                          {"Til dawn", `Single 7"`},
		header + "1\t\"Low, live\"\n2\t\"\"\n":                             {"Low, live", ""},
		header + "1\t\"Low\"\n2\t\"Single 7\"\"\"\n":                       {"Low", `Single 7"`},
		header + "1\t\"a\tb\"\n":                                           {"a\tb"},
		header + "1\tSingle 7\"\n2\t\"two\nlines\"\n":                      {`Single 7"`, "two\nlines"},
		header + "1\t\"a\n2\tb\"\n3\t\"two\nlines\"\n":                     {"a\n2\tb", "two\nlines"},
		"\"id\"\t\"title\"\n1\t\"Til dawn\n2\tPlain\n3\tSingle 7\"\n":      {"Til dawn\n2\tPlain\n3\tSingle 7"},
		header + "1\t\"\"\"Til dawn\"\n2\tPlain\n3\tSingle 7\"\n":          {`"Til dawn`, "Plain", `Single 7"`},
		"Songs\n\nid\ttitle\tmin,sec\n1\t\"Low\"\t3\n2\t\"Til dawn\t4\n":   {`"Low"`, `"Til dawn`},
	} {
		for _, end := range []string{"\n", "\r\n", "\r"} {
			got, err := titles(t, strings.ReplaceAll(text, "\n", end))
			if err != nil || !slices.EqualFunc(got, want, func(a, b string) bool { return a == strings.ReplaceAll(b, "\n", end) }) {
				t.Errorf("%q with %q: got %q, %v; want %q", text, end, got, err, want)
			}
		}
	}
}

func TestTSVNamesAnAmbiguity(t *testing.T) {
	const header, swallowed = "id\ttitle\n", "1\t\"Til dawn\n2\tPlain\n3\tSingle 7\"\n"
	far := header + "0\t\"Low\"\n" + strings.Repeat("0\tx\n", 10_000)
	for text, want := range map[string]string{
		header + swallowed:                  `row 1, line 2: "1\t\"Til dawn\n2\tPlain\n3\tSingle 7\"" is ambiguous: it could be one row`,
		header + "0\t\"Low\"\n" + swallowed: "row 2, line 3: ",
		"id\ttitle\t\"x\n1\ta\t7\"\n":       "line 1: ",
		far + swallowed:                     "row 10002, line 10003: ",
		far + "1\t\"Heroes\" (live)\n":      "the quotes on line 2 were taken to enclose a cell",
		far + "1\tSingle 7\"\n":             "the quotes on line 2 were taken to enclose a cell",
	} {
		_, err := titles(t, text)
		wantCSVFault(t, err, 400, want)
		wantCSVFault(t, err, 400, "is ambiguous")
	}

	// An ambiguous date makes the reader meet the row before its turn.
	_, err := fromCSV[struct {
		Day   time.Time
		Title string
	}](t, "day\ttitle\n1/2/2024\ta\n31/1/2024\tb\n1/2/2024\t\"c\n1/2/2024\td\"\n")
	wantCSVFault(t, err, 400, "row 3, line 4: ")

	cut := io.MultiReader(strings.NewReader(header+"1\t\"Low\"\n2\tSingle"), iotest.ErrReader(io.ErrUnexpectedEOF))
	if rows, err := collect(t, streaming.Decode[song](csvInput(cut), streaming.DecodeOptions{})); len(rows) > 0 || !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("an upload that broke off before it showed its kind gave %q, %v", rows, err)
	}
}

func TestTSVNamesAnotherSeparator(t *testing.T) {
	_, err := collect(t, streaming.Decode[song](csvInput(strings.NewReader("id;title\n1;a\n")).As(tsvType), streaming.DecodeOptions{}))
	wantCSVFault(t, err, 422, `is separated by ';', but this file must be separated by '\t'`)
}

func TestCSVWithStrayQuotes(t *testing.T) {
	const header, swallowed = "id,title\n", "1,\"Til dawn\n2,Plain\n3,Single 7\"\n"
	_, err := fromCSV[song](t, header+"0,A 12\" mix\n"+swallowed)
	wantCSVFault(t, err, 400, `row 2, line 3: "1,\"Til dawn\n2,Plain\n3,Single 7\"" is ambiguous`)

	// That is how every CSV writer spells such a cell, so an export has to import again.
	want := []song{{"0", `A 12" mix`}, {"1", "Til dawn\n2,Plain\n3,Single 7"}, {"2", "a\n3\tb"}}
	text, _ := render(t, streaming.CSV(streaming.Seq(slices.Values(want))))
	if got, err := fromCSV[song](t, text); err != nil || !slices.Equal(got, want) {
		t.Errorf("%q gave %q, %v", text, got, err)
	}
}

// A file of either kind is read as its writer meant it, or refused as ambiguous. The exception is a
// plain file with a cell that looks just as a spreadsheet's would.
func TestTSVIsNeverMisread(t *testing.T) {
	dice := rand.New(rand.NewPCG(1, 2))
	quote := func(text string) string { return `"` + strings.ReplaceAll(text, `"`, `""`) + `"` }
	read := 0
	const files = 600
	for i := range files {
		plain, pieces := i%2 == 0, []string{`"`, `"`, "a", "b c"}
		if !plain {
			pieces = append(pieces, "\tx", "\nx")
		}
		text, want, lookalike := "id\ttitle\n", []string(nil), false
		for id := range 1 + dice.IntN(4) {
			title := pieces[dice.IntN(4)]
			for range dice.IntN(3) {
				title += pieces[dice.IntN(len(pieces))]
			}
			want = append(want, title)
			if !plain && strings.ContainsAny(title, "\"\t\n") {
				title = quote(title)
			} else if len(title) > 1 && title == quote(strings.ReplaceAll(title[1:len(title)-1], `""`, `"`)) {
				lookalike = true
			}
			text += fmt.Sprintf("%d\t%s\n", id, title)
		}
		got, err := titles(t, text)
		switch {
		case err != nil && lookalike:
		case err != nil:
			wantCSVFault(t, err, 400, "is ambiguous")
		case !lookalike && !slices.Equal(got, want):
			t.Errorf("%q gave %q, want %q", text, got, want)
		default:
			read++
		}
	}
	if read < files*9/10 {
		t.Errorf("only %d of %d files were read", read, files)
	}
}
