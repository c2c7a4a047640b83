package csvx_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/oneloop-go/oneloop/internal/csvx"
)

func read[T any](r io.Reader) (rows []T, err error) {
	err = csvx.Read(r, csvx.Options{MaxRow: 1 << 20}, func(row *T) error { rows = append(rows, *row); return nil }, noPause)
	return rows, err
}

func noPause(int) error { return nil }

func write[T any](t testing.TB, rows []T) (text []byte) {
	w, err := csvx.NewWriter(reflect.TypeFor[T]())
	if err != nil {
		t.Fatal(err)
	}
	text = w.Header(nil)
	for i := range rows {
		if table, ok := any(rows[i]).(csvx.Table); ok {
			text, err = w.Table(text, table)
		} else {
			text, err = w.Struct(text, reflect.ValueOf(&rows[i]).Elem())
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return text
}

// checkRead requires that any text gives rows or a fault, however it arrives, and that the rows
// can be written and read again.
func checkRead[T any](t *testing.T, text string) {
	rows, err := read[T](strings.NewReader(text))
	if _, ok := errors.AsType[*csvx.Fault](err); err != nil && !ok {
		t.Fatalf("%v is no fault", err)
	}
	written := write(t, rows)
	slow, slowErr := read[T](iotest.OneByteReader(strings.NewReader(text)))
	if !reflect.DeepEqual(slow, rows) || !reflect.DeepEqual(slowErr, err) {
		t.Fatalf("at once: %v, %v\nbyte by byte: %v, %v", rows, err, slow, slowErr)
	}
	if again, err := read[T](bytes.NewReader(written)); err != nil || !reflect.DeepEqual(again, rows) {
		t.Fatalf("%q gave %#v, %v\nwant %#v", written, again, err, rows)
	}
}

func FuzzRead(f *testing.F) {
	f.Add("s,i,f,t\r\n\"'=a\r\"\"\",1E+3,\"1,234.5\",1/31/2024 3:04 PM\n',,,\n")
	f.Add("sep=;\nTitle;;\n\nS;F;T\n a ;1.125;01/02/2024\n\"\";0,5;2024-01-31T10:00:00+01:00")
	f.Add("f\n1,5\n\"\"\n")
	f.Fuzz(func(t *testing.T, text string) {
		if len(text) > 1<<16 {
			t.Skip("quoted, a row might pass the limit")
		}
		checkRead[csvx.Table](t, text)
		checkRead[optional](t, text)
	})
}

type optional struct {
	S *string
	I *int16
	F *float64
	T *time.Time
}

func TestReadJumbledText(t *testing.T) {
	headers := []string{"", "s\n", "f\n", "t\n", "s,i\n", "f;t\n", "s\tf\n"}
	pieces := []string{
		",", ";", "\t", "\n", "\n", "\r", `"`, `""`, "'", " ", "=", "-", ".", "e", "s", "1", "0", "125", "\xff",
		"sep=;", "1/2/2024", "31/1/2024", " 3:04", "PM", "+01",
	}
	dice := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		text := headers[dice.IntN(len(headers))]
		for range dice.IntN(10) {
			text += pieces[dice.IntN(len(pieces))]
		}
		checkRead[csvx.Table](t, text)
		checkRead[optional](t, text)
	}
}

type user struct {
	ID          int
	Name, Email string
	Score       float64
	Active      bool
}

func TestWritingAllocatesNothing(t *testing.T) {
	row := struct {
		user
		At   time.Time
		Note *string
		Data []byte
	}{user{1, "=Zoë", `"a"`, 1.125, true}, time.Now(), new("a,b"), []byte("data")}
	w, err := csvx.NewWriter(reflect.TypeOf(row))
	if err != nil {
		t.Fatal(err)
	}
	var text []byte
	v := reflect.ValueOf(&row).Elem()
	if n := testing.AllocsPerRun(10, func() { text, err = w.Struct(text[:0], v) }); n != 0 || err != nil {
		t.Errorf("%v allocations for a row, and error %v", n, err)
	}
}

func BenchmarkWrite(b *testing.B) {
	w, _ := csvx.NewWriter(reflect.TypeFor[user]())
	row := reflect.ValueOf(&user{123456, "user 123456", "user123456@example.com", 57.125, true}).Elem()
	var text []byte
	for b.Loop() {
		text, _ = w.Struct(text[:0], row)
	}
}

func BenchmarkRead(b *testing.B) {
	rows := make([]user, 10_000)
	for i := range rows {
		rows[i] = user{i, fmt.Sprint("user ", i), fmt.Sprintf("user%d@example.com", i), float64(i%1000) / 8, i%2 == 0}
	}
	text := write(b, rows)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		if err := csvx.Read(bytes.NewReader(text), csvx.Options{MaxRow: 1 << 20}, func(*user) error { return nil }, noPause); err != nil {
			b.Fatal(err)
		}
	}
}
