package streaming_test

import (
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/oneloop-go/oneloop/loop"
	"github.com/oneloop-go/oneloop/streaming"
	"github.com/oneloop-go/oneloop/workers"
)

type csvUser struct {
	ID     int     `json:"id"`
	Name   string  `json:"full_name"`
	Score  float64 `json:"score"`
	Active bool    `json:"active"`
	Note   string  `json:"note,omitempty"`
}

type csvCell[T any] struct {
	K string
	V T
}

func csvInput(r io.Reader) streaming.Input {
	return streaming.NewInput(func(loop.Context) (streaming.Content, error) {
		return streaming.Content{ReadCloser: io.NopCloser(r), Type: "text/csv"}, nil
	})
}

func fromCSV[T any](t *testing.T, text string, opts ...streaming.DecodeOptions) ([]T, error) {
	t.Helper()
	return collect(t, streaming.Decode[T](csvInput(strings.NewReader(text)), append(opts, streaming.DecodeOptions{})[0]))
}

func wantCSVFault(t *testing.T, err error, status int, text string) {
	t.Helper()
	if fault, ok := errors.AsType[*streaming.InputError](err); !ok || fault.Status != status || !strings.Contains(fault.Error(), text) {
		t.Errorf("got %v (%+v)\nwant a %d with: %s", err, any(fault), status, text)
	}
}

func TestCSVAsPeopleSaveIt(t *testing.T) {
	const clean = "id,full_name,score,active\n5,Zoë,1.125,true\n1000,Bo,-0.125,false\n"
	swap := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	layouts := map[string]string{
		"clean":                 clean,
		"CRLF":                  swap("\n", "\r\n"),
		"CR":                    swap("\n", "\r"),
		"blank lines":           "\n" + swap("\n", "\n\n  \n,,,\n"),
		"no final newline":      strings.TrimSpace(clean),
		"semicolons":            swap(",", ";"),
		"tabs":                  swap(",", "\t"),
		"sep line":              "sep=^\r\n" + swap(",", "^"),
		"spaces":                swap(",", " , "),
		"quoted":                strings.TrimSuffix(`"`+swap(",", `", "`, "\n", "\"\n\""), `"`),
		"unnamed columns":       swap("\n", ",,\n"),
		"padded rows":           swap("true", "true,", "false", "false,"),
		"title":                 "Users\n" + clean,
		"padded titles":         "Users,,,\nMarch,,,\n,,,\n" + clean,
		"title over semicolons": "Users\n\n" + swap(",", ";"),
	}
	for name, text := range layouts {
		t.Run("unknown columns/"+name, func(t *testing.T) {
			names := []string{"id", "full_name", "score", "active"}
			want := []workers.Row{{Columns: names, Values: []any{"5", "Zoë", "1.125", "true"}}, {Columns: names, Values: []any{"1000", "Bo", "-0.125", "false"}}}
			if got, err := fromCSV[workers.Row](t, text); err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("got %v, %v", got, err)
			}
			if got, err := fromCSV[map[string]string](t, text); err != nil || len(got) != 2 || len(got[1]) != 4 || got[1]["full_name"] != "Bo" {
				t.Errorf("got %v, %v", got, err)
			}
		})
	}
	layouts["decimal commas"] = swap(",", ";", ".", ",")
	layouts["quoted decimal commas"] = swap("1.125", `"1,125"`, "-0.125", `"-0,125"`)
	layouts["header spelling"] = swap("id", " ID ", "full_name", "Full Name")
	layouts["column order"] = "active,x,score,full_name,id,x\nTRUE,a,1.125,Zoë,5,b\nFALSE,,-0.125,Bo,1000,\n"
	layouts["numbers"] = swap("5,Z", "005.0,Z", "1000", "1E+3", "-0.125", "−1.25e-1")
	layouts["grouping"] = swap("1000", `"1,000"`)
	layouts["details above"] = "\"Users\" of March\nExported,2024-03-01\nid\n\n" + clean
	layouts["quoted blank row"] = clean + `"","","",""`
	for name, text := range layouts {
		t.Run(name, func(t *testing.T) {
			want := []csvUser{{5, "Zoë", 1.125, true, ""}, {1000, "Bo", -0.125, false, ""}}
			for _, r := range []io.Reader{strings.NewReader(text), iotest.OneByteReader(strings.NewReader(text))} {
				if got, err := collect(t, streaming.Decode[csvUser](csvInput(r), streaming.DecodeOptions{})); err != nil || !slices.Equal(got, want) {
					t.Errorf("got %v, %v", got, err)
				}
			}
		})
	}
}

// checkCSVColumn reads the values in each key, which " | " divides, as one column.
func checkCSVColumn[T any](t *testing.T, comma string, opts streaming.DecodeOptions, cases map[string]string) {
	t.Helper()
	for values, want := range cases {
		text := "k" + comma + "v"
		for value := range strings.SplitSeq(values, " | ") {
			text += "\nx" + comma + `"` + value + `"`
		}
		rows, err := fromCSV[csvCell[T]](t, text, opts)
		if reason, refused := strings.CutPrefix(want, "! "); refused {
			wantCSVFault(t, err, 422, reason)
			continue
		}
		var got []string
		for _, row := range rows {
			got = append(got, fmt.Sprint(row.V))
		}
		if err != nil || strings.Join(got, " | ") != want {
			t.Errorf("%s: got %q, %v; want %s", values, got, err, want)
		}
	}
}

func TestCSVNumbers(t *testing.T) {
	var detect streaming.DecodeOptions
	checkCSVColumn[float64](t, ",", detect, map[string]string{
		"1.125 | .5 | 5. | +2":       "1.125 | 0.5 | 5 | 2",
		"1,234 | 7 | 0.5":            "1234 | 7 | 0.5",
		"1,234 | 0,5 | 1.234":        "1.234 | 0.5 | 1234",
		"1,234.5 | 1,23,456 | 1'234": "1234.5 | 123456 | 1234",
		"1.234,5 | 1\u00a0234,5":     "1234.5 | 1234.5",
		"0.5 | 0,5":                  "0.5 | 0.5",
		"1,234":                      `! row 1, line 2, field "v": "1,234" could be 1234 or`,
		"0.5 | 0,5 | 1.125":          "! does not settle",
		"1.125 | 0,5":                `! "0,5" is written another way than "1.125" on line 2`,
		"1,2,3":                      "! not a number",
		"NaN":                        "! not a number",
		"0x10":                       "! not a number",
		"1e999":                      "! too large",
		"":                           "! needs a value",
	})
	checkCSVColumn[float64](t, ";", detect, map[string]string{"1,125": "1.125", "1.125 | 0,5": "1125 | 0.5", "1.125": "! does not settle"})
	checkCSVColumn[float64](t, ",", streaming.DecodeOptions{Decimal: ','}, map[string]string{"1.125 | 1,125": "1125 | 1.125", "0.5": "! decimal mark"})
	checkCSVColumn[int64](t, ",", detect, map[string]string{
		"9007199254740993.0 | 1.5e1 | -0": "9007199254740993 | 15 | 0",
		"1.000":                           "! does not settle",
		"1.5":                             "! whole number",
		"1e99999999999999999999":          "! whole number",
		"1.23457E+11":                     "! lost its last digits",
	})
	checkCSVColumn[uint8](t, ",", detect, map[string]string{"256": "! from 0 to 255", "-1": "! from 0 to 255"})

	if got, err := fromCSV[struct{ V float64 }](t, "v\n1,5\n"); err != nil || len(got) != 1 || got[0].V != 1.5 {
		t.Errorf("one column with decimal commas: got %v, %v", got, err)
	}
}

func TestCSVDates(t *testing.T) {
	const jan31, feb1, jan2 = "2024-01-31 00:00:00 +0000 UTC", "2024-02-01 00:00:00 +0000 UTC", "2024-01-02 00:00:00 +0000 UTC"
	cases := map[string]string{
		"01/02/2024 | 31/01/2024":              feb1 + " | " + jan31,
		"1/31/2024 | 1/2/2024":                 jan31 + " | " + jan2,
		"01.02.2024":                           feb1,
		"1/31/2024 3:04 PM":                    "2024-01-31 15:04:00 +0000 UTC",
		"2024-01-31 15:04:05.5+0530":           "2024-01-31 15:04:05.5 +0530 +0530",
		"2024-01-31T15:04":                     "2024-01-31 15:04:00 +0000 UTC",
		"01/02/2024 | 03/03/2024 | 31.01.2024": `! "01/02/2024" could have its day or its month first`,
		"31/01/2024 | 01/02/2024 | 01/31/2024": "! is written another way",
	}
	for _, form := range []string{"2024-01-31", "2024/1/31", "31-01-2024", "31 Jan 2024", "31-jan-2024", "January 31, 2024", "2024-01-31 00:00:00 UTC"} {
		cases[form] = jan31
	}
	for _, form := range []string{"45322", "31/01/24", "2024-02-30", "13/13/2024", "2024-01-31 10:00 EST"} {
		cases[form] = "! is not a date"
	}
	checkCSVColumn[time.Time](t, ",", streaming.DecodeOptions{}, cases)
}

func TestCSVFaults(t *testing.T) {
	const header, good = "id,Full Name,score,active\n", "1,\"a\r\nb\",0.5,true\n\n"
	for _, c := range []struct {
		text   string
		status int
		want   string
	}{
		{"", 400, "the file is empty"},
		{good, 422, "line 1: there is no header"},
		{"Users\nid,full name,active\n", 422, `line 2, field "score": the header "id,full name,active" has no column for score`},
		{"id,full name,active\n", 422, "add or rename one (only a field that is a pointer or is tagged omitempty may be left out)"},
		{header + "2,b,,true\n", 422, `field "score": "" is empty, but this column needs a value; fill it in (only a field that is a pointer`},
		{"id,full name,score,active,ID\n", 400, `line 1, field "ID": the header has the column "ID" twice`},
		{good + header + good, 400, "is above the header on line 4"},
		{header + good + "2,b,1\n", 400, `row 2, line 5, field "active": the row "2,b,1" ends after cell 3`},
		{header + good + "2,b,1,5,true\n", 400, `row 2, line 5: the row "2,b,1,5,true" has 5 cells`},
		{"id,score,active,full name,note\n1,1,y,a,\n2,1,y,Doe, J,\n", 400, "has 6 cells"},
		{header + good + "2,\"b,1,true\n", 400, `row 2, line 5, field "Full Name": a quote is never closed`},
		{header + "2,\"b\" c,1,true\n", 400, `field "Full Name": "c" follows the quote`},
		{header + good + "2,Zo\xeb,1,true\n", 400, `row 2, line 5, field "Full Name": "Zo\xeb" is not UTF-8; save`},
		{header + "2,b,1,maybe\n", 422, `row 1, line 2, field "active": "maybe" is neither true nor false`},
		{header + "2," + strings.Repeat("b", 92) + ",1,true\n", 413, "the row is longer than the limit of 100 bytes"},
		{header + "2,\"" + strings.Repeat("b\n", 99), 413, `row 1, line 2, field "Full Name": the row is longer`},
	} {
		_, err := fromCSV[csvUser](t, c.text, streaming.DecodeOptions{MaxRow: 100})
		wantCSVFault(t, err, c.status, c.want)
	}
	for text, want := range map[string]string{
		"a,a\n1,2\n":                  `the column "a" twice`,
		"a,b;c\n1,2;3\n":              "more than one kind of separator",
		"name\nSmith, John\nDoe, J\n": "has 2 cells",
	} {
		_, err := fromCSV[map[string]string](t, text)
		wantCSVFault(t, err, 400, want)
	}
	_, err := fromCSV[workers.Row](t, ",name\nx,y\n")
	wantCSVFault(t, err, 422, `"x" is in column 1, which has no name`)
	_, err = fromCSV[csvUser](t, header+strings.Repeat(",", 20_000))
	wantCSVFault(t, err, 413, "16384 cells")
}

func TestCSVRefusesASeparatorThatItCannotUse(t *testing.T) {
	for _, comma := range "§；\u012c\"\n" { // the third has a comma for its low byte
		text := strings.ReplaceAll("a,b\n1,2\n", ",", string(comma))
		rows, err := fromCSV[workers.Row](t, text, streaming.DecodeOptions{Comma: comma})
		if len(rows) > 0 || err == nil || !strings.Contains(err.Error(), fmt.Sprintf("DecodeOptions.Comma is %q", comma)) {
			t.Errorf("%q: got %v, %v", comma, rows, err)
		}
	}
}

func TestCSVNeverDeliversACutRow(t *testing.T) {
	const text = "k,v\r\na,12\r\n\"b\nb\",34\r\n"
	for _, cause := range []error{io.ErrUnexpectedEOF, errors.New("reset")} {
		for n := range len(text) + 1 {
			r := io.MultiReader(strings.NewReader(text[:n]), iotest.ErrReader(cause))
			got, err := collect(t, streaming.Decode[csvCell[int]](csvInput(r), streaming.DecodeOptions{}))
			want := []csvCell[int]{{"a", 12}, {"b\nb", 34}}[:max(0, strings.Count(text[:n], "\r")-1)]
			if !errors.Is(err, cause) || !slices.Equal(got, want) {
				t.Errorf("cut at %d: got %v, %v", n, got, err)
			}
		}
	}
}

func TestCSVDeliversRowsAsTheyArrive(t *testing.T) {
	csvFirstRow[csvCell[float64]](t, "k;v\ra;1,125\r")
	csvFirstRow[workers.Row](t, "k,v\na,1\n")
	csvFirstRow[workers.Row](t, "name\nAda\n")
}

// csvFirstRow ends the input only once its first row has come.
func csvFirstRow[T any](t *testing.T, text string) {
	t.Helper()
	rest, end := io.Pipe()
	rows := 0
	onLoop(t, func(c *loop.Task) {
		for batch, err := range streaming.Decode[T](csvInput(io.MultiReader(strings.NewReader(text), rest)), streaming.DecodeOptions{}).Batches(c) {
			if rows += len(batch); err != nil {
				t.Error(err)
			}
			end.Close()
		}
	})
	if rows != 1 {
		t.Errorf("%q gave %d rows", text, rows)
	}
}
