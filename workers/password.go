package workers

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/crypto/argon2"

	"github.com/oneloop-go/oneloop/loop"
)

// ErrBadHash means that a stored password hash cannot be checked. The password may
// be right or wrong.
var ErrBadHash = errors.New("unusable password hash")

// HashPassword hashes a password on the CPU pool with Argon2id and a random salt, at
// OWASP's recommended cost: 19 MiB, two passes, one lane. The result is a PHC string,
// "$argon2id$v=19$m=19456,t=2,p=1$salt$key", which other libraries read too. Loop only.
//
// The salt has 16 bytes. The password's bytes are hashed as given, with no Unicode normalisation and no truncation.
func HashPassword(c loop.Context, password string) *loop.Promise[string] {
	return CPU(c, func(context.Context) (string, error) {
		h := passwordHash{memory: 19 << 10, passes: 2, lanes: 1, salt: make([]byte, 16)}
		rand.Read(h.salt)
		h.key = h.derive(password, 32)
		return h.String(), nil
	})
}

// VerifyPassword reports, from the CPU pool, whether password matches an Argon2id PHC
// string. The comparison takes constant time. A wrong password is false and no error.
// A hash that is malformed, or asks for more than 256 MiB, 16 passes or 16 lanes,
// fails with [ErrBadHash]. Loop only.
func VerifyPassword(c loop.Context, password, hash string) *loop.Promise[bool] {
	return CPU(c, func(context.Context) (bool, error) {
		h, err := parsePasswordHash(hash)
		if err != nil {
			return false, fmt.Errorf("workers: %w: %w", ErrBadHash, err)
		}
		return subtle.ConstantTimeCompare(h.derive(password, len(h.key)), h.key) == 1, nil
	})
}

type passwordHash struct {
	memory, passes, lanes uint32 // Memory is in KiB.
	salt, key             []byte
}

const (
	hashPrefix = "$argon2id$v=19$"
	costFormat = "m=%d,t=%d,p=%d"
)

// derive waits for another goroutine. Package argon2 starts and joins one for each segment, and doing
// that from a worker's own thread costs a fifth of the rate. The worker keeps its slot meanwhile.
func (h passwordHash) derive(password string, size int) []byte {
	key := make(chan []byte)
	go func() {
		key <- argon2.IDKey([]byte(password), h.salt, h.passes, h.memory, uint8(h.lanes), uint32(size))
	}()
	return <-key
}

func (h passwordHash) cost() string { return fmt.Sprintf(costFormat, h.memory, h.passes, h.lanes) }

func (h passwordHash) String() string {
	encode := base64.RawStdEncoding.EncodeToString
	return hashPrefix + h.cost() + "$" + encode(h.salt) + "$" + encode(h.key)
}

// parsePasswordHash never quotes s, which may be a password passed in the wrong place.
func parsePasswordHash(s string) (h passwordHash, err error) {
	rest, ok := strings.CutPrefix(strings.TrimSpace(s), hashPrefix) // A CHAR column pads it.
	parts := strings.SplitN(rest, "$", 3)
	if !ok || len(parts) != 3 {
		return h, errors.New("expected the form " + hashPrefix + "cost$salt$key")
	}
	if _, err := fmt.Sscanf(parts[0], costFormat, &h.memory, &h.passes, &h.lanes); err != nil || h.cost() != parts[0] {
		return h, errors.New("expected a cost such as m=19456,t=2,p=1")
	}
	if h.passes < 1 || h.passes > 16 || h.lanes < 1 || h.lanes > 16 || h.memory < 8*h.lanes || h.memory > 256<<10 {
		return h, fmt.Errorf("the cost %s is out of range: t and p may be 1 to 16, and m from 8p to 262144", h.cost())
	}
	if h.salt, err = base64.RawStdEncoding.DecodeString(parts[1]); err != nil || len(h.salt) < 8 || len(h.salt) > 128 {
		return h, errors.New("the salt must be 8 to 128 bytes in unpadded base64")
	}
	if h.key, err = base64.RawStdEncoding.DecodeString(parts[2]); err != nil || len(h.key) < 16 || len(h.key) > 128 {
		return h, errors.New("the key must be 16 to 128 bytes in unpadded base64")
	}
	return h, nil
}
