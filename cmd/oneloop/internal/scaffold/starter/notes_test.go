package main

import (
	"net/http"
	"slices"
	"sync"
	"testing"

	"github.com/oneloop-go/oneloop/app/apptest"
)

func TestANoteIsAddedRewrittenAndDeleted(t *testing.T) {
	client := start(t)
	want(t, client.Post("/notes", Draft{Title: "Buy milk"}), http.StatusCreated, `"id":1`)
	want(t, client.Do(http.MethodPut, "/notes/1", Draft{Title: "Buy tea"}), http.StatusOK)
	want(t, client.Get("/notes/1"), http.StatusOK, "Buy tea")
	want(t, client.Do(http.MethodDelete, "/notes/1", nil), http.StatusNoContent)
	want(t, client.Get("/notes/1"), http.StatusNotFound)
}

func TestBadInputIsNamed(t *testing.T) {
	client := start(t)
	want(t, client.Post("/notes", Draft{Text: "No heading"}), http.StatusUnprocessableEntity, "title")
	want(t, client.Get("/notes?limit=0&after=-1"), http.StatusUnprocessableEntity, "limit", "after")
	want(t, client.Get("/notes"), http.StatusOK, "[]")
}

func TestNotesAddedAtOnceAreListedInOrder(t *testing.T) {
	client := start(t)
	var posts sync.WaitGroup
	for range 5 {
		posts.Go(func() { client.Post("/notes", Draft{Title: "Hello"}) })
	}
	posts.Wait()

	for path, wantIDs := range map[string][]int{
		"/notes":                 {1, 2, 3, 4, 5},
		"/notes?after=2&limit=2": {3, 4},
		"/notes?after=9":         nil,
	} {
		var ids []int
		for _, note := range apptest.JSON[[]Note](client.Get(path)) {
			ids = append(ids, note.ID)
		}
		if !slices.Equal(ids, wantIDs) {
			t.Errorf("%s: got ids %v, want %v", path, ids, wantIDs)
		}
	}
}
