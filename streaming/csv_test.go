package streaming_test

import (
	"database/sql"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"net/netip"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/oneloop-go/oneloop/streaming"
	"github.com/oneloop-go/oneloop/workers"
)

func csvOf[T any](t *testing.T, rows ...T) (string, error) {
	t.Helper()
	return render(t, streaming.CSV(streaming.Seq(slices.Values(rows))))
}

func wantCSV[T any](t *testing.T, want string, rows ...T) {
	t.Helper()
	if got, err := csvOf(t, rows...); got != want || err != nil {
		t.Errorf("got  %q, %v\nwant %q", got, err, want)
	}
}

func TestCSVSpelling(t *testing.T) {
	type Base struct {
		ID int `json:"id"`
	}
	type row struct {
		Base
		Name   string `csv:"full name" json:"name"`
		Secret string `json:"-"`
		Score  float32
		Note   *string
		At     time.Time
		Addr   netip.Addr
		Count  sql.NullInt64
		Data   []byte
		Tags   []string
	}
	const header = "id,full name,Score,Note,At,Addr,Count,Data,Tags\n"
	at := time.Date(2024, 1, 2, 3, 4, 5, 6e8, time.FixedZone("", 3600))
	wantCSV[row](t, header)
	wantCSV(t, header+
		`-1,"a, ""b""",-0.1,"",2024-01-02T03:04:05.6+01:00,::1,7,aGk=,"[""x""]"`+"\n"+
		`0,"",0,,0001-01-01T00:00:00Z,"",,,`+"\n",
		&row{Base{-1}, `a, "b"`, "hidden", -0.1, new(""), at, netip.IPv6Loopback(), sql.NullInt64{Int64: 7, Valid: true}, []byte("hi"), []string{"x"}},
		&row{})

	names := []string{"=n", "-x", "t", "big"}
	wantCSV[workers.Row](t, "")
	wantCSV(t, `"'=n","'-x",t,big`+"\n-5,-2.50,\"'-2+3\",-9\n,1e+21,a\uFFFD,3\n\"\",,,\n",
		workers.Row{Columns: names, Values: []any{int64(-5), "-2.50", "-2+3", big.NewInt(-9)}},
		workers.Row{Columns: names, Values: []any{nil, 1e21, "a\xff", uint8(3)}},
		workers.Row{Columns: names, Values: make([]any, 4)})
}

func TestCSVRefuses(t *testing.T) {
	check := func(want string) func(string, error) {
		return func(_ string, err error) {
			t.Helper()
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want an error with %q", err, want)
			}
		}
	}
	check("cannot be of type int")(csvOf(t, 1))
	check("is nil")(csvOf[*struct{ A int }](t, nil))
	check(`column "A": NaN`)(csvOf(t, struct{ A float64 }{math.NaN()}))
	check(`the CSV name "A"`)(csvOf(t, struct {
		A int
		B int `csv:"A"`
	}{}))
	check("does not fit the CSV header")(csvOf(t,
		workers.Row{Columns: []string{"a"}, Values: []any{1}}, workers.Row{Columns: []string{"b"}, Values: []any{1}}))
}

// csvDice makes awkward values.
type csvDice struct{ *rand.Rand }

func (d csvDice) text() (text string) {
	pieces := []string{
		"'", "'", "=", "+", "-", "@", "＝", "\t", "\r", "\n", "\r\n", " ", "\u00a0", "\uFEFF", "\x00", `"`, ",", ";", "|",
		"A", "B", "é", "1", "1.125", "1,125", "sep=", "sep=;", "Report", "A,B",
	}
	for range d.IntN(4) {
		text += pieces[d.IntN(len(pieces))]
	}
	return text
}

func (d csvDice) float() float64 {
	if f := math.Float64frombits(d.Uint64()); d.IntN(3) == 0 && !math.IsNaN(f) && !math.IsInf(f, 0) {
		return f
	}
	return float64(d.IntN(16000)-8000) / 8
}

func csvMaybe[T any](d csvDice, value T) *T {
	if d.IntN(2) == 0 {
		return nil
	}
	return &value
}

var (
	csvFormula = regexp.MustCompile(`^([\t\r]|\s*[-=+@])`)
	csvNumber  = regexp.MustCompile(`^-\d+(\.\d+)?(e[-+]\d+)?$`)
)

// csvRoundTrip also has encoding/csv read each file, to see what another program would.
func csvRoundTrip[T any](t *testing.T, newRow func(csvDice) T, newFile ...func(csvDice)) {
	t.Helper()
	for seed := range uint64(300) {
		d := csvDice{rand.New(rand.NewPCG(seed, 1))}
		for _, reset := range newFile {
			reset(d)
		}
		rows := make([]T, 1+d.IntN(5))
		for i := range rows {
			rows[i] = newRow(d)
		}
		text, err := csvOf(t, rows...)
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		if got, err := fromCSV[T](t, text); err != nil || !reflect.DeepEqual(got, rows) {
			t.Fatalf("seed %d: %q\ngave %#v, %v\nwant %#v", seed, text, got, err, rows)
		}
		records, err := csv.NewReader(strings.NewReader(text)).ReadAll()
		if err != nil || len(records) != len(rows)+1 {
			t.Fatalf("seed %d: encoding/csv finds %d records in %q: %v", seed, len(records), text, err)
		}
		for _, cell := range slices.Concat(records...) {
			if csvFormula.MatchString(cell) && !csvNumber.MatchString(cell) {
				t.Fatalf("seed %d: a spreadsheet would run %q", seed, cell)
			}
		}
	}
}

func TestCSVImportsAgain(t *testing.T) {
	type one[T any] struct{ A T }
	type two[T any] struct{ A, B T }
	t.Run("one text", func(t *testing.T) { csvRoundTrip(t, func(d csvDice) one[string] { return one[string]{d.text()} }) })
	t.Run("two texts", func(t *testing.T) {
		csvRoundTrip(t, func(d csvDice) two[string] { return two[string]{d.text(), d.text()} })
	})
	t.Run("one optional text", func(t *testing.T) {
		csvRoundTrip(t, func(d csvDice) one[*string] { return one[*string]{csvMaybe(d, d.text())} })
	})
	t.Run("two optional texts", func(t *testing.T) {
		csvRoundTrip(t, func(d csvDice) *two[*string] { return &two[*string]{csvMaybe(d, d.text()), csvMaybe(d, d.text())} })
	})
	t.Run("one optional float", func(t *testing.T) {
		csvRoundTrip(t, func(d csvDice) one[*float64] { return one[*float64]{csvMaybe(d, d.float())} })
	})
	t.Run("every type", func(t *testing.T) {
		type row struct {
			Null   sql.NullString `csv:"=null"`
			Int    int64          `csv:" a;b "`
			Uint   uint64
			Float  float64
			Small  float32
			Bool   *bool
			Time   sql.Null[time.Time]
			Addr   netip.Addr
			Bytes  []byte
			Nested map[string]string
			Raw    json.RawMessage
		}
		csvRoundTrip(t, func(d csvDice) row {
			r := row{Int: int64(d.Uint64()), Uint: d.Uint64(), Float: d.float(), Small: d.Float32(), Bool: csvMaybe(d, d.IntN(2) == 0)}
			if d.IntN(3) > 0 {
				r.Null = sql.NullString{String: d.text(), Valid: true}
				r.Time = sql.Null[time.Time]{V: time.Unix(d.Int64N(1e10), d.Int64N(1e9)).UTC(), Valid: true}
				r.Addr = netip.AddrFrom4([4]byte{10, 0, 0, byte(d.Uint32())})
				r.Bytes = append([]byte{}, []byte{0xf8, byte(d.Uint32())}[:d.IntN(3)]...) // "+" in base64
				r.Nested = map[string]string{d.text(): d.text()}
				r.Raw = fmt.Append(nil, d.IntN(9)-4)
			}
			return r
		})
	})
	t.Run("unknown columns", func(t *testing.T) {
		var names []string
		csvRoundTrip(t, func(d csvDice) workers.Row {
			row := workers.Row{Columns: names, Values: make([]any, len(names))}
			for i := range names {
				if d.IntN(2) == 0 {
					row.Values[i] = d.text()
				}
			}
			return row
		}, func(d csvDice) { names = []string{d.text(), d.text(), d.text()}[:1+d.IntN(3)] })
	})
}
