package jsonx_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"testing"

	"github.com/oneloop-go/oneloop/internal/jsonx"
)

type row struct {
	ID     int64   `json:"id"`
	Name   string  `json:"name"`
	Email  string  `json:"email"`
	Score  float64 `json:"score"`
	Active bool    `json:"active"`
}

func makeRow(i int) row {
	return row{int64(i), fmt.Sprint("user ", i), fmt.Sprintf("user%d@example.com", i), float64(i%1000) / 8, i%2 == 0}
}

func run(b *testing.B, name string, f func() error) {
	b.Run(name, func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			if err := f(); err != nil {
				b.Fatal(err)
			}
		}
	})
}

func BenchmarkEncode(b *testing.B) {
	type message struct {
		Message string `json:"message"`
	}
	r := makeRow(123457)
	var dst []byte
	var buf bytes.Buffer
	std := json.NewEncoder(&buf)
	for _, c := range []struct {
		name string
		v    any
	}{
		{"row", &r},
		{"message", message{"Hello, World!"}},
		{"map", map[string]any{"message": "Hello, World!", "id": 1}},
	} {
		run(b, c.name+"/std", func() error { buf.Reset(); return std.Encode(c.v) })
		run(b, c.name+"/Append", func() (err error) { dst, err = jsonx.Append(dst[:0], c.v); return err })
	}
	encode := jsonx.Encoder[row]()
	run(b, "row/Encoder", func() (err error) { dst, err = encode(dst[:0], &r); return err })
}

func BenchmarkDecode(b *testing.B) {
	rows := make([]row, 22000) // About 2 MB.
	for i := range rows {
		rows[i] = makeRow(i)
	}
	body, err := json.Marshal(rows)
	if err != nil {
		b.Fatal(err)
	}
	one := body[1 : bytes.IndexByte(body, '}')+1]
	run(b, "any/std", func() error { return json.Unmarshal(body, new(any)) })
	run(b, "any/jsonx", func() error { return jsonx.Unmarshal(body, new(any)) })
	run(b, "structs/std", func() error { return json.Unmarshal(body, new([]row)) })
	run(b, "structs/jsonx", func() error { return jsonx.Unmarshal(body, new([]row)) })
	run(b, "row/std", func() error { return json.Unmarshal(one, new(row)) })
	run(b, "row/jsonx", func() error { return jsonx.Unmarshal(one, new(row)) })
	decode, slot := jsonx.Decoder[row](), new(row)
	run(b, "row/Decoder", func() error { return decode(one, slot) })
}
