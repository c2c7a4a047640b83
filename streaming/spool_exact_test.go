package streaming_test

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"math/big"
	"math/rand/v2"
	"net/netip"
	"reflect"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
	"unique"
	"weak"

	"github.com/oneloop-go/oneloop/loop"
	"github.com/oneloop-go/oneloop/streaming"
	"github.com/oneloop-go/oneloop/workers"
)

// spooled calls use in a job, with the spool of a source.
func spooled[T any](t *testing.T, source streaming.Source[T], use func(iter.Seq[T])) (err error) {
	t.Helper()
	onLoop(t, func(c *loop.Task) {
		var rows iter.Seq2[T, error]
		if rows, err = streaming.Spool(c, source); err != nil {
			return
		}
		err = workers.DoIO(c, func(context.Context) (failed error) {
			use(func(yield func(T) bool) {
				for row, err := range rows {
					if failed = err; err != nil || !yield(row) {
						return
					}
				}
			})
			return failed
		}).Err(c)
	})
	return err
}

func throughSpool[T any](t *testing.T, source streaming.Source[T]) (rows []T) {
	t.Helper()
	if err := spooled(t, source, func(all iter.Seq[T]) { rows = slices.Collect(all) }); err != nil {
		t.Fatal(err)
	}
	return rows
}

func sourceOf[T any](rows ...T) streaming.Source[T] { return streaming.Seq(slices.Values(rows)) }

// cents can be read from JSON, and would be written as something else.
type cents int64

func (c *cents) UnmarshalJSON(data []byte) error {
	f, err := strconv.ParseFloat(string(data), 64)
	*c = cents(math.Round(f * 100))
	return err
}

// words has nothing that JSON could write.
type words struct {
	list   []string
	counts map[string]*int
}

func (w *words) UnmarshalText(text []byte) error {
	*w = words{strings.Fields(string(text) + " \xff"), map[string]*int{"all": new(len(text))}}
	return nil
}

// A secret hides itself from JSON.
type secret string

func (secret) MarshalJSON() ([]byte, error) { return []byte(`"***"`), nil }

type awkward struct {
	Price  cents           `json:"price,omitempty"`
	Words  words           `json:"words,omitzero"`
	Secret secret          `json:"secret,omitempty"`
	Memo   string          `json:"-" csv:"memo,omitempty"`
	List   []int           `json:"list,omitempty"`
	Map    map[string]bool `json:"map,omitempty"`
	Zero   *int            `json:"zero,omitempty"`
	Any    any             `json:"any,omitempty"`
	At     time.Time       `json:"at,omitzero"`
	Big    *big.Int        `json:"big"`
	Addr   netip.Addr      `json:"addr,omitzero"`
	Raw    json.RawMessage `json:"raw,omitempty"`
	Next   *awkward        `json:"next"`
}

var awkwardValues = [][]string{
	{"price", "12.34", "0.01"},
	{"words", `"a b"`, `"c"`},
	{"secret", `"hunter2"`},
	{"memo", `"only in CSV"`},
	{"list", "[]", "[0,-1]"},
	{"map", "{}", `{"a":false}`},
	{"zero", "0", "7"},
	{"any", "1.5", `""`, "[]", `{"a":[null,{}]}`, "false"},
	{"at", `"2024-01-31T10:00:00.000000001+05:30"`, `"2024-01-31T10:00:00Z"`, `"2024-01-31T10:00:00+00:00"`},
	{"big", "0", "-123456789012345678901234567890"},
	{"addr", `"10.0.0.1"`, `"::ffff:10.0.0.1"`, `"fe80::1%eth0"`},
	{"raw", "[ 1.0,  2 ]"},
	{"next", "{}", `{"price":1.5,"next":{"list":[]}}`},
}

func checkSpoolOfDecode[T any](t *testing.T, contentType, text string) {
	t.Helper()
	source := func() streaming.Source[T] {
		return streaming.Decode[T](csvInput(strings.NewReader(text)).As(contentType), streaming.DecodeOptions{})
	}
	want, err := collect(t, source())
	if err != nil || len(want) == 0 {
		t.Fatalf("%q gave %d rows and %v", text, len(want), err)
	}
	if got := throughSpool(t, source()); !reflect.DeepEqual(got, want) {
		t.Fatalf("%q gave\n%+v, want\n%+v", text, got, want)
	}
}

func TestSpoolGivesBackWhatDecodeGave(t *testing.T) {
	price := streaming.Decode[struct{ Price cents }](csvInput(strings.NewReader(`[{"Price":12.34}]`)).As("application/json"), streaming.DecodeOptions{})
	if got := throughSpool(t, price); len(got) != 1 || got[0].Price != 1234 {
		t.Errorf("12.34 came back as %v cents", got)
	}

	dice := rand.New(rand.NewPCG(1, 2))
	var ndjson, csv strings.Builder
	for _, values := range awkwardValues {
		csv.WriteString(values[0] + ",")
	}
	for range 300 {
		var members []string
		csv.WriteString("\n")
		for _, values := range awkwardValues {
			if i := dice.IntN(len(values)); i > 0 {
				members = append(members, fmt.Sprintf("%q:%s", values[0], values[i]))
				cell := strings.Trim(values[i], `"`)
				if values[0] == "price" {
					cell = "1234"
				}
				csv.WriteString(`"` + strings.ReplaceAll(cell, `"`, `""`) + `"`)
			}
			csv.WriteString(",")
		}
		ndjson.WriteString("{" + strings.Join(members, ",") + "}\n")
	}
	checkSpoolOfDecode[awkward](t, "application/x-ndjson", ndjson.String())
	checkSpoolOfDecode[*awkward](t, "application/x-ndjson", ndjson.String())
	checkSpoolOfDecode[any](t, "application/x-ndjson", ndjson.String())
	checkSpoolOfDecode[awkward](t, "text/csv", csv.String())
	checkSpoolOfDecode[workers.Row](t, "text/csv", csv.String())
	checkSpoolOfDecode[map[string]string](t, "text/csv", csv.String())
}

// randomValue makes a value of a random type.
func randomValue(dice *rand.Rand, depth int) reflect.Value {
	leaves := []any{
		true, int8(-1), uint16(dice.Uint32()), dice.Int64(), uint64(math.MaxUint64), float32(0.1), math.Inf(-1), 1i, "", "\xff\x00\n",
		[]byte(nil), []byte{}, [2]byte{1, 2}, []string(nil), map[int]int(nil), (*int)(nil), struct{}{}, []any{nil}, cents(5),
		words{list: []string{}}, time.Now(), big.NewRat(1, 3), sql.NullString{String: "x"}, errors.New("x"),
	}
	if depth == 0 {
		return reflect.ValueOf(leaves[dice.IntN(len(leaves))])
	}
	inner := randomValue(dice, depth-1)
	var v reflect.Value
	switch t := inner.Type(); dice.IntN(6) {
	case 0:
		v = reflect.New(t)
		v.Elem().Set(inner)
	case 1:
		v = reflect.Append(reflect.MakeSlice(reflect.SliceOf(t), dice.IntN(2), 1), inner)
	case 2:
		v = reflect.New(reflect.ArrayOf(2, t)).Elem()
		v.Index(1).Set(inner)
	case 3:
		v = reflect.MakeMap(reflect.MapOf(reflect.TypeFor[any](), t))
		v.SetMapIndex(reflect.ValueOf(1), inner)
		v.SetMapIndex(reflect.ValueOf("1"), reflect.Zero(t))
	case 4:
		other := randomValue(dice, depth-1)
		v = reflect.New(reflect.StructOf([]reflect.StructField{{Name: "A", Type: t, Tag: `json:"-"`}, {Name: "B", Type: other.Type()}})).Elem()
		v.Field(0).Set(inner)
		v.Field(1).Set(other)
	default:
		v = reflect.ValueOf(struct{ hidden, again any }{inner.Interface(), inner.Interface()})
	}
	return v
}

func TestSpoolGivesBackAnyType(t *testing.T) {
	dice := rand.New(rand.NewPCG(3, 4))
	want := make([]any, 2000)
	for i := range want {
		want[i] = randomValue(dice, i%5).Interface()
	}
	for _, source := range []streaming.Source[any]{sourceOf(want...), streaming.State(slices.Values(want))} {
		got := throughSpool(t, source)
		if len(got) != len(want) {
			t.Fatalf("got %d rows", len(got))
		}
		for i := range want {
			if !reflect.DeepEqual(got[i], want[i]) {
				t.Fatalf("row %d: got %#v, want %#v", i, got[i], want[i])
			}
		}
	}
	bits := []uint64{1 << 63, 0x7ff8000000000123}
	for i, got := range throughSpool(t, sourceOf(math.Float64frombits(bits[0]), math.Float64frombits(bits[1]))) {
		if math.Float64bits(got) != bits[i] {
			t.Errorf("got the bits %x, want %x", math.Float64bits(got), bits[i])
		}
	}
}

type currency struct{ code string }

func TestSpooledValuesAreStillEqual(t *testing.T) {
	type row struct {
		local, zoned time.Time
		addr         netip.Addr
		name         unique.Handle[string]
		number       unique.Handle[int]
		currency     *currency
		err          error
		lock         *sync.Mutex
		done         chan int
		kind         reflect.Type
	}
	want := row{
		time.Now(), time.Now().In(time.FixedZone("X", 90)), netip.MustParseAddr("fe80::1%eth0"), unique.Make("a"), unique.Make(1),
		&currency{"EUR"}, io.ErrClosedPipe, new(sync.Mutex), make(chan int), reflect.TypeFor[row](),
	}
	if got := throughSpool(t, sourceOf(want, row{}, want)); !slices.Equal(got, []row{want, {}, want}) {
		t.Errorf("got %v, want %v", got, want)
	}
	if got := throughSpool(t, sourceOf(strings.ToUpper)); got[0]("a") != "A" {
		t.Error("a function has changed")
	}

	type node struct {
		next  *node
		index map[string]any
	}
	ring := &node{next: &node{}, index: map[string]any{}}
	ring.next.next, ring.index["self"] = ring, ring.index
	if got := throughSpool(t, streaming.State(slices.Values([]*node{ring})))[0]; got == ring || got.next.next != got || !reflect.DeepEqual(got, ring) {
		t.Error("a cycle was not copied")
	}
}

func TestSpoolIsTheSameOnEachPass(t *testing.T) {
	held := []struct{ N *big.Int }{{big.NewInt(1)}}
	err := spooled(t, sourceOf(held...), func(rows iter.Seq[struct{ N *big.Int }]) {
		for pass := range 3 {
			for row := range rows {
				if row.N.Int64() != 1 {
					t.Errorf("pass %d got %v", pass, row.N)
				}
				row.N.SetInt64(2)
			}
		}
	})
	if runtime.KeepAlive(held); err != nil {
		t.Error(err)
	}
}

func TestSpoolKeepsNoRowInMemory(t *testing.T) {
	var given []weak.Pointer[currency]
	source := streaming.Generate(func(_ context.Context, put func([]*currency) error) (err error) {
		for i := 0; i < 5000 && err == nil; i++ {
			row := &currency{strconv.Itoa(i)}
			given, err = append(given, weak.Make(row)), put([]*currency{row})
		}
		return err
	})
	err := spooled(t, source, func(rows iter.Seq[[]*currency]) {
		runtime.GC()
		i := 0
		for row := range rows {
			if row[0].code != strconv.Itoa(i) || i < len(given)-1 && given[i].Value() != nil {
				t.Errorf("row %d is %v, and its original is %v", i, row[0], given[i].Value())
				return
			}
			i++
		}
		if i != len(given) {
			t.Errorf("got %d rows", i)
		}
	})
	if err != nil {
		t.Error(err)
	}
}

func TestSpoolRefusesWhatItCannotBound(t *testing.T) {
	locks := make([]*sync.Mutex, 1<<16+1)
	for i := range locks {
		locks[i] = new(sync.Mutex)
	}
	endless := []any{nil}
	endless[0] = endless
	for want, row := range map[string]any{"a *sync.Mutex cannot be written to a file": locks, "more than 10000 levels deep": endless} {
		if err := spooled(t, sourceOf(row), func(iter.Seq[any]) {}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
