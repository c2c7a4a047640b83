package streaming_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"

	"github.com/oneloop-go/oneloop/internal/jsonx"
	"github.com/oneloop-go/oneloop/loop"
	"github.com/oneloop-go/oneloop/streaming"
)

const (
	asJSON   = "application/json"
	asNDJSON = "application/x-ndjson"
)

type guest struct {
	ID   int      `json:"id"`
	Name string   `json:"name"`
	Tags []string `json:"tags"`
}

var (
	twoGuests  = []guest{{ID: 1, Name: "Zoë"}, {ID: 2, Name: `]}"\`}}
	guestLines = `{"id":1,"name":"Zoë"}` + "\n" + `{"id":2,"name":"]}\"\\"}`
	guestArray = "[" + strings.Replace(guestLines, "\n", ",", 1) + "]"

	errWire = errors.New("the wire broke")
)

type closeFunc func()

func (f closeFunc) Close() error { f(); return nil }

// sentFrom is a client's input. The test fails unless it is closed as often as it is opened.
func sentFrom(t testing.TB, content streaming.Content, open func(loop.Context) io.Reader) streaming.Input {
	var unclosed atomic.Int64
	t.Cleanup(func() {
		if n := unclosed.Load(); n != 0 {
			t.Errorf("opened %d times more than closed", n)
		}
	})
	return streaming.NewInput(func(c loop.Context) (streaming.Content, error) {
		unclosed.Add(1)
		content.FromClient = true
		content.ReadCloser = struct {
			io.Reader
			io.Closer
		}{open(c), closeFunc(func() { unclosed.Add(-1) })}
		return content, nil
	})
}

func sentText(t testing.TB, contentType, name, text string) streaming.Input {
	return sentFrom(t, streaming.Content{Type: contentType, Name: name}, func(loop.Context) io.Reader { return strings.NewReader(text) })
}

func sentSlowly(t testing.TB, contentType, text string) streaming.Input {
	return sentFrom(t, streaming.Content{Type: contentType}, func(loop.Context) io.Reader {
		return iotest.DataErrReader(iotest.OneByteReader(strings.NewReader(text)))
	})
}

func sentThenBroken(t testing.TB, contentType, name, text string) streaming.Input {
	return sentFrom(t, streaming.Content{Type: contentType, Name: name}, func(loop.Context) io.Reader {
		return io.MultiReader(strings.NewReader(text), iotest.ErrReader(errWire))
	})
}

func guestsIn(t testing.TB, in streaming.Input) ([]guest, error) {
	return collect(t, streaming.Decode[guest](in, streaming.DecodeOptions{}))
}

func gzipText(text string) string {
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	_, _ = io.WriteString(zip, text)
	zip.Close()
	return packed.String()
}

func wantClientFault(t *testing.T, err error, status int, text string) {
	t.Helper()
	fault, ok := errors.AsType[*streaming.InputError](err)
	if !ok || fault.Status != status || !fault.FromClient || !strings.Contains(fault.Error(), text) {
		t.Errorf("got %#v\nwant the client's %d with %q", err, status, text)
	}
}

func TestDecodeReadsJSONAsPeopleSaveIt(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(guestLines)
	for name, c := range map[string]struct{ contentType, name, text, member string }{
		"array":            {asJSON, "", guestArray, ""},
		"spaced array":     {"Application/JSON; charset=UTF-8", "", "\r\n " + strings.ReplaceAll(guestArray, ",", " ,\r\n\t") + "\n", ""},
		"suffixed type":    {"application/vnd.api+json", "", guestArray, ""},
		"byte-order mark":  {asJSON, "", "\ufeff" + guestArray, ""},
		"declared charset": {asJSON + "; charset=latin1", "", strings.Replace(guestArray, "ë", "\xeb", 1), ""},
		"member":           {asJSON, "", `{"a":{"rows":[1,{}],"b":"]"},"Rows":` + guestArray + `,"z":[[],null]}`, "rows"},
		"no final newline": {asNDJSON, "", guestLines, ""},
		"CRLF and blanks":  {"application/jsonl", "", "\r\n" + strings.Replace(guestLines, "\n", "\r\n \r\n", 1) + "\r\n\r\n", ""},
		"CR alone":         {asNDJSON, "", strings.Replace(guestLines, "\n", "\r", 1), ""},
		"joined files":     {asNDJSON, "", "\ufeff" + strings.Replace(guestLines, "\n", "\n\ufeff", 1), ""},
		"UTF-16":           {asNDJSON, "", utf16, ""},
		"by name":          {"application/octet-stream", "A.JSONL", guestLines, ""},
		"type beats name":  {asJSON, "a.csv", guestArray, ""},
		"gzip":             {"application/gzip", "a.ndjson.gz", gzipText(guestLines), ""},
		"gzip with a type": {asJSON, "a.GZ", gzipText(guestArray), ""},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := collect(t, streaming.Decode[guest](sentText(t, c.contentType, c.name, c.text), streaming.DecodeOptions{Member: c.member}))
			if err != nil || !reflect.DeepEqual(got, twoGuests) {
				t.Errorf("got %v, %v", got, err)
			}
		})
	}
}

func TestDecodeKnowsCSVByTypeOrName(t *testing.T) {
	for _, c := range []struct{ contentType, name, text string }{
		{"text/csv; charset=windows-1252", "", "id,name\n1,Zo\xeb\n"},
		{"application/vnd.ms-excel", "a.csv", "\ufeffid,name\r\n1,Zoë"},
		{"text/tab-separated-values", "", "id\tname\n1\tZoë\n"},
	} {
		type row struct {
			ID   int
			Name string
		}
		got, err := collect(t, streaming.Decode[row](sentText(t, c.contentType, c.name, c.text), streaming.DecodeOptions{}))
		if err != nil || !slices.Equal(got, []row{{1, "Zoë"}}) {
			t.Errorf("%s: got %v, %v", c.contentType, got, err)
		}
	}
}

func TestDecodeSaysWhereJSONIsWrong(t *testing.T) {
	long := strings.Repeat("x", 2<<20)
	for _, c := range []struct {
		contentType, text, member string
		rows, status              int
		want                      string
	}{
		{"image/png", "[]", "", 0, 415, "application/x-ndjson"},
		{asJSON + "; charset=klingon", "[]", "", 0, 415, `"klingon" is not known`},
		{asJSON, " ", "", 0, 400, "the input is empty"},
		{asJSON, "<html>", "", 0, 400, `line 1: expected '[', got '<'`},
		{asJSON, guestLines, "", 0, 422, "application/x-ndjson"},
		{asJSON, "[{},\n{\n\"id\":\"x\"}]", "", 1, 422, `row 2, line 3, field "id": expected an integer, got a string`},
		{asJSON, `[{"tags":["a",1]}]`, "", 0, 422, `field "tags.1"`},
		{asJSON, `[{},]`, "", 1, 400, "row 2, line 1: expected a value, got ']'"},
		{asJSON, `[{}{}]`, "", 1, 400, "expected ',' or ']', got '{'"},
		{asJSON, `[{}] x`, "", 1, 400, "unexpected text after the end"},
		{asJSON, `[{"name":"` + long + `"}]`, "", 0, 413, "row 1, line 1: the row is larger than the limit of 1048576 bytes"},
		{asJSON, `[{"name:"a"},` + long, "", 0, 400, "invalid character 'a'"},
		{asJSON, strings.Repeat("[", 2<<20), "", 0, 400, "nest more than 512 deep"},
		{asJSON, `{"other":[]}`, "rows", 0, 422, `its member "rows"`},
		{asJSON, `[]`, "rows", 0, 422, `its member "rows"`},
		{asJSON, `{"rows":null}`, "rows", 0, 422, "expected an array"},
		{asJSON, `{"rows":[{}],"rows":[]}`, "rows", 1, 400, "more than one member"},
		{asJSON, `{"rows":[{}],"z":[tru]}`, "rows", 1, 400, "value is incomplete"},
		{asJSON, `{"a":` + strings.Repeat("[", 600), "rows", 0, 400, "nest more than 512 deep"},
		{asJSON, `{"a":"` + long + `"}`, "rows", 0, 413, "outside the rows"},
		{asNDJSON, "{}\n\n{\"id\":1.5}", "", 1, 422, `row 2, line 3, field "id"`},
		{asNDJSON, "{}\n{\"id\":1\n{}", "", 1, 400, "row 2, line 2"},
		{asNDJSON, "{}\r\n\r{]", "", 1, 400, "row 2, line 3"},
		{asNDJSON, "[\n{}\n]", "", 0, 400, "send an array as application/json"},
		{asNDJSON, "{} {}", "", 0, 400, "unexpected text"},
		{asNDJSON, "{\"name\":\"\xeb\"}", "", 0, 400, "not valid UTF-8"},
		{asNDJSON, `{"name":"` + long, "", 0, 413, "row 1"},
	} {
		t.Run(c.want, func(t *testing.T) {
			got, err := collect(t, streaming.Decode[guest](sentText(t, c.contentType, "", c.text), streaming.DecodeOptions{Member: c.member}))
			if wantClientFault(t, err, c.status, c.want); len(got) != c.rows {
				t.Errorf("%d rows came first, want %d", len(got), c.rows)
			}
		})
	}
}

func TestDecodeLimitsAreExact(t *testing.T) {
	deep := func(n int) string { return strings.Repeat("[", n) + strings.Repeat("]", n) }
	for contentType, format := range map[string]string{asJSON: "[%s]", asNDJSON: "%s\r\n"} {
		for _, c := range []struct {
			row    string
			maxRow int
			ok     bool
		}{{`"abc"`, 5, true}, {`"abcd"`, 5, false}, {"12345", 5, true}, {"123456", 5, false}, {deep(512), 0, true}, {deep(513), 0, false}} {
			in := sentSlowly(t, contentType, fmt.Sprintf(format, c.row))
			if _, err := collect(t, streaming.Decode[any](in, streaming.DecodeOptions{MaxRow: c.maxRow})); (err == nil) != c.ok {
				t.Errorf("%s, %.10s of %d bytes: got %v", contentType, c.row, len(c.row), err)
			}
		}
	}
}

func TestDecodeNeverTakesACutInputForWhole(t *testing.T) {
	for _, c := range []struct{ contentType, name, text, member string }{
		{asJSON, "", guestArray, ""},
		{asJSON, "", `{"a":12,"rows":[1,23],"z":true}`, "rows"},
		{"", "a.ndjson.gz", gzipText(guestLines), ""},
		{formContentType, "", strings.TrimSpace(formOf(formFile("f", "a.json", guestArray), formFile("f", "b.json", "[]"))), ""},
	} {
		opts := streaming.DecodeOptions{Member: c.member}
		for n := range len(c.text) + 1 {
			if _, err := collect(t, streaming.Decode[any](sentText(t, c.contentType, c.name, c.text[:n]), opts)); n < len(c.text) {
				wantClientFault(t, err, 400, "")
			} else if err != nil {
				t.Errorf("the whole of %q: %v", c.text, err)
			}
			if _, err := collect(t, streaming.Decode[any](sentThenBroken(t, c.contentType, c.name, c.text[:n]), opts)); !errors.Is(err, errWire) {
				t.Errorf("%q and a failure: got %v", c.text[:n], err)
			}
		}
	}
	for contentType, text := range map[string]string{asNDJSON: "100\n23", asJSON: "[100,23"} {
		got, err := collect(t, streaming.Decode[int](sentThenBroken(t, contentType, "", text), streaming.DecodeOptions{}))
		if !slices.Equal(got, []int{100}) || !errors.Is(err, errWire) {
			t.Errorf("%q and a failure: got %v, %v", text, got, err)
		}
	}
}

func TestDecodeLimitsGzipAfterDecompression(t *testing.T) {
	file := formFile("f", "a.ndjson.gz", gzipText(strings.Repeat("\n", 600)))
	form := func(text string) streaming.Input {
		return sentFrom(t, streaming.Content{Type: formContentType, Limit: 1000}, func(loop.Context) io.Reader { return strings.NewReader(text) })
	}
	if _, err := guestsIn(t, form(formOf(file))); err != nil {
		t.Error(err)
	}
	_, err := guestsIn(t, form(formOf(file, file)))
	wantClientFault(t, err, 413, "limit of 1000 bytes")
}

func TestDecodeLeavesOthersErrorsAlone(t *testing.T) {
	private := &streaming.InputError{Reason: "in the server's own file"}
	rows := streaming.Decode[guest](sentText(t, asJSON, "", guestArray), streaming.DecodeOptions{})
	if _, err := collect(t, streaming.Map(rows, func(guest) (int, error) { return 0, private })); !errors.Is(err, private) || private.FromClient {
		t.Errorf("got %#v", err)
	}
	_, err := collect(t, streaming.Decode[chan int](sentText(t, asJSON, "", "[1]"), streaming.DecodeOptions{}))
	if _, blamed := errors.AsType[*streaming.InputError](err); blamed || err == nil {
		t.Errorf("a type that cannot hold JSON gave %#v", err)
	}
}

type readFunc func([]byte) (int, error)

func (f readFunc) Read(p []byte) (int, error) { return f(p) }

// sentThenSilent waits after its text until its reading is cancelled.
func sentThenSilent(t testing.TB, contentType, text string) streaming.Input {
	return sentFrom(t, streaming.Content{Type: contentType}, func(c loop.Context) io.Reader {
		return io.MultiReader(strings.NewReader(text), readFunc(func([]byte) (int, error) { <-c.Done(); return 0, c.Err() }))
	})
}

func TestDecodeDeliversARowBeforeTheNextArrives(t *testing.T) {
	for contentType, text := range map[string]string{
		asJSON:          `[{"id":7}`,
		asNDJSON:        `{"id":7}` + "\n",
		formContentType: "--b\r\n" + formFile("f", "a.json", `[{"id":7}`),
	} {
		onLoop(t, func(c *loop.Task) {
			for batch, err := range streaming.Decode[guest](sentThenSilent(t, contentType, text), streaming.DecodeOptions{}).Batches(c) {
				if err != nil || batch[0].ID != 7 {
					t.Errorf("%s: got %v, %v", contentType, batch, err)
				}
				break
			}
		})
	}
}

func TestDecodeStopsAmidEndlessSpace(t *testing.T) {
	onLoop(t, func(c *loop.Task) {
		reading, cancel := loop.WithCancel(c)
		in := sentFrom(t, streaming.Content{Type: asNDJSON}, func(loop.Context) io.Reader {
			return readFunc(func(p []byte) (int, error) { cancel(); return copy(p, "    "), nil })
		})
		for _, err := range streaming.Decode[guest](in, streaming.DecodeOptions{}).Batches(reading) {
			if !errors.Is(err, reading.Err()) {
				t.Errorf("got %v", err)
			}
		}
	})
}

func TestDecodeKeepsNothingThatItSkips(t *testing.T) {
	text := `{"skipped":[` + strings.Repeat(`"`+strings.Repeat("x", 1000)+`",`, 8000) + `0],` + strings.Repeat(" ", 8<<20) + `"rows":[1]}`
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	got, err := collect(t, streaming.Decode[int](sentText(t, asJSON, "", text), streaming.DecodeOptions{Member: "rows"}))
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; err != nil || len(got) != 1 || used > 4<<20 {
		t.Errorf("got %v, %v, and allocated %d bytes", got, err, used)
	}
}

func TestDecodeObject(t *testing.T) {
	members := func(text, member string) ([]streaming.Member[guest], error) {
		return collect(t, streaming.DecodeObject[guest](sentSlowly(t, asJSON, text), streaming.DecodeOptions{Member: member}))
	}
	want := []streaming.Member[guest]{{Name: "b\n", Value: guest{ID: 1}}, {Name: "", Value: guest{Name: "x"}}}
	object := `{"b\n" : {"id":1}, "":{"name":"x"}}`
	for text, member := range map[string]string{object: "", `{"n":2,"all":` + object + `}`: "all"} {
		if got, err := members(text, member); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %v, %v", text, got, err)
		}
	}
	_, err := members(`{"a":{},"b":{"id":true}}`, "")
	wantClientFault(t, err, 422, `row 2, line 1, field "b.id"`)
	_, err = members(`{"a":{},"\u0061":{}}`, "")
	wantClientFault(t, err, 400, `field "a": the object already has`)
	_, err = members(`[]`, "")
	wantClientFault(t, err, 422, "expected an object")

	var far strings.Builder
	for i := range 100_000 {
		fmt.Fprintf(&far, `"%d":0,`, i)
	}
	_, err = collect(t, streaming.DecodeObject[int](sentText(t, asJSON, "", "{"+far.String()+`"34464":0}`), streaming.DecodeOptions{}))
	wantClientFault(t, err, 400, "row 100001")
}

// checkDecodeMatchesUnmarshal compares text, streamed as an array and as an object, with the same
// text decoded all at once.
func checkDecodeMatchesUnmarshal(t *testing.T, text string) (valid bool) {
	t.Helper()
	var whole any
	wholeErr := jsonx.Unmarshal([]byte(text), &whole)
	if strings.Count(text, "[")+strings.Count(text, "{") > jsonx.MaxDepth {
		return false // the streamed limit is on each row
	}
	array, isArray := whole.([]any)
	rows, err := collect(t, streaming.Decode[any](sentSlowly(t, asJSON, text), streaming.DecodeOptions{}))
	if (err == nil) != (isArray && wholeErr == nil) || err == nil && !reflect.DeepEqual(append([]any{}, rows...), array) {
		t.Fatalf("%q: streamed %v, %v; at once %v, %v", text, rows, err, whole, wholeErr)
	}
	object, isObject := whole.(map[string]any)
	members, err := collect(t, streaming.DecodeObject[any](sentText(t, asJSON, "", text), streaming.DecodeOptions{}))
	got := map[string]any{}
	for _, m := range members {
		got[m.Name] = m.Value
	}
	if (err == nil) != (isObject && wholeErr == nil) || err == nil && !reflect.DeepEqual(got, object) {
		t.Fatalf("%q: streamed %v, %v; at once %v, %v", text, got, err, whole, wholeErr)
	}
	wrapped := `{"rows":[],"skipped":` + text + "}"
	_, err = collect(t, streaming.Decode[any](sentText(t, asJSON, "", wrapped), streaming.DecodeOptions{Member: "rows"}))
	if err == nil && !json.Valid([]byte(wrapped)) || err != nil && jsonx.Unmarshal([]byte(wrapped), new(map[string]json.RawMessage)) == nil && wholeErr == nil {
		t.Fatalf("%q, skipped: %v", text, err)
	}
	return wholeErr == nil
}

func TestDecodeMatchesUnmarshal(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	var value func(depth int) string
	value = func(depth int) string {
		kind := r.IntN(2 + 2*depth)
		if kind > 1 {
			leaves := []string{"null", "true", "-0", "1.50e3", "9007199254740993", `""`, `"\\"`, `"\"]},"`, `"é\ud83d\ude00"`}
			return leaves[r.IntN(len(leaves))]
		}
		items := make([]string, r.IntN(4))
		for i := range items {
			items[i] = []string{"", fmt.Sprintf(`"k%d" :`, r.IntN(20))}[kind] + value(depth+1) + []string{"", " ", "\r\n"}[r.IntN(3)]
		}
		return "[{"[kind:kind+1] + strings.Join(items, ",") + "]}"[kind:kind+1]
	}
	valid := 0
	for range 500 {
		text := value(0)
		if checkDecodeMatchesUnmarshal(t, text) {
			valid++
		}
		at := r.IntN(len(text))
		checkDecodeMatchesUnmarshal(t, text[:at]+string("[]{},:\"\\ 0\x00"[r.IntN(11)])+text[at+r.IntN(2):])
	}
	if valid < 400 {
		t.Errorf("only %d texts were valid", valid)
	}
}

func FuzzDecodeJSON(f *testing.F) {
	for _, text := range []string{guestArray, guestLines, `{"a":[1,{"b":null}],"c":"\\"}`, "[1 ,true\n]", "1\r\n\n2"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		checkDecodeMatchesUnmarshal(t, text)

		text = "\n" + text // no byte-order mark
		var want []any
		var wantErr error
		for line := range strings.Lines(strings.ReplaceAll(text, "\r", "\n")) {
			var row any
			if line = strings.TrimLeft(line, " \t\r\n"); line == "" {
				continue
			}
			if wantErr = jsonx.Unmarshal([]byte(strings.TrimSuffix(line, "\n")), &row); wantErr != nil {
				break
			}
			want = append(want, row)
		}
		got, err := collect(t, streaming.Decode[any](sentSlowly(t, asNDJSON, text), streaming.DecodeOptions{}))
		if (err == nil) != (wantErr == nil) || !reflect.DeepEqual(got, want) {
			t.Fatalf("%q: streamed %v, %v; by line %v, %v", text, got, err, want, wantErr)
		}
	})
}

func BenchmarkDecodeJSON(b *testing.B) {
	type row struct {
		ID     int64   `json:"id"`
		Name   string  `json:"name"`
		Email  string  `json:"email"`
		Score  float64 `json:"score"`
		Active bool    `json:"active"`
	}
	lines := make([]string, 100_000)
	for i := range lines {
		lines[i] = fmt.Sprintf(`{"id":%d,"name":"user %[1]d","email":"user%[1]d@example.com","score":%v,"active":%v}`, i, float64(i%1000)/8, i%2 == 0)
	}
	for name, text := range map[string]string{"json": "[" + strings.Join(lines, ",") + "]", "ndjson": strings.Join(lines, "\n")} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			rows := streaming.Decode[row](sentText(b, "application/"+name, "", text), streaming.DecodeOptions{})
			onLoop(b, func(c *loop.Task) {
				for b.Loop() {
					for _, err := range rows.Batches(c) {
						if err != nil {
							b.Error(err)
						}
					}
				}
			})
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(lines)), "ns/row")
		})
	}
}
