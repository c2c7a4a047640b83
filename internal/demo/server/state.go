package server

import (
	"net/http"
	"slices"

	"github.com/oneloop-go/oneloop/app"
)

const maxWords, maxWordBytes = 1000, 1024

// state is shared by every request. It has no lock, because only loop code touches it.
type state struct {
	hits  int
	words []string // oldest first
}

func (s *state) hit(c *app.Ctx) error {
	s.hits++
	return c.JSON(http.StatusOK, map[string]int{"hits": s.hits})
}

func (s *state) remember(c *app.Ctx) error {
	word := c.Param("word")
	if len(word) > maxWordBytes {
		return app.Errorf(http.StatusBadRequest, "the word has %d bytes; the limit is %d", len(word), maxWordBytes)
	}
	if len(s.words) == maxWords {
		s.words = slices.Delete(s.words, 0, 1)
	}
	s.words = append(s.words, word)
	return c.JSON(http.StatusOK, map[string]string{"remembered": word})
}

func (s *state) remembered(c *app.Ctx) error {
	return c.JSON(http.StatusOK, s.words)
}
