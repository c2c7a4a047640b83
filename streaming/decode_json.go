package streaming

import (
	"errors"
	"hash/maphash"
	"io"
	"net/http"
)

// decodeLines puts the rows of NDJSON.
func decodeLines[T any](f *flow, text upload, opts DecodeOptions, put func(*T) error) error {
	r, decode := newJSONReader(f, text, opts), rowDecoder[T](opts, text.memory)
	var row T
	for r.row = 1; ; r.row++ {
		if _, err := r.peek(); err == io.EOF { //nolint:errorlint // an error that only wraps it is a failure
			return nil
		} else if err != nil {
			return err
		}
		r.began = r.line
		line, err := r.restOfLine(opts.MaxRow)
		if err != nil {
			return r.unfinished(line, opts.MaxRow, err)
		}
		size, err := decode(line, &row)
		if err != nil {
			err = r.place(err)
			if fault, ok := errors.AsType[*InputError](err); ok && r.row == 1 && fault.Status != http.StatusRequestEntityTooLarge && (line[0] == '[' || len(line) == 1) {
				fault.Reason += "; NDJSON has one whole row on each line, so send an array as application/json or .json"
			}
			return err
		}
		if err := put(&row); err != nil {
			return err
		}
		if err := f.pace(size); err != nil {
			return err
		}
	}
}

// decodeArray puts the elements of a JSON array.
func decodeArray[T any](f *flow, text upload, opts DecodeOptions, put func(*T) error) error {
	r, decode := newJSONReader(f, text, opts), rowDecoder[T](opts, text.memory)
	var row T
	return r.rows('[', ']', func() error {
		value, err := r.next(opts.MaxRow)
		if err != nil {
			return err
		}
		size, err := decode(value, &row)
		if err != nil {
			return r.place(err)
		}
		if err := put(&row); err != nil {
			return err
		}
		return f.pace(size)
	})
}

// decodeMembers puts the members of a JSON object.
func decodeMembers[V any](f *flow, text upload, opts DecodeOptions, put func(*Member[V]) error) error {
	r, decode := newJSONReader(f, text, opts), rowDecoder[V](opts, text.memory)
	names := recentNames{seed: maphash.MakeSeed(), newer: map[uint64]struct{}{}}
	var member Member[V]
	return r.rows('{', '}', func() (err error) {
		if member.Name, err = r.key(opts.MaxRow); err != nil {
			return err
		}
		if r.field = member.Name; !names.add(member.Name) {
			return r.fault(http.StatusBadRequest, "the object already has a member of this name")
		}
		value, err := r.next(opts.MaxRow)
		if err != nil {
			return err
		}
		size, err := decode(value, &member.Value)
		if err != nil {
			return r.place(err)
		}
		r.field = ""
		if err := put(&member); err != nil {
			return err
		}
		return f.pace(len(member.Name) + size)
	})
}

// recentNames holds the hashes of at least the last 65,536 names, and at most twice as many.
type recentNames struct {
	seed         maphash.Seed
	older, newer map[uint64]struct{}
}

// add reports whether the name is new.
func (n *recentNames) add(name string) bool {
	hash := maphash.String(n.seed, name)
	_, inOlder := n.older[hash]
	_, inNewer := n.newer[hash]
	if n.newer[hash] = struct{}{}; len(n.newer) == 1<<16 {
		n.older, n.newer = n.newer, make(map[uint64]struct{}, 1<<16)
	}
	return !inOlder && !inNewer
}
