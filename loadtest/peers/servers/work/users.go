package work

import "strconv"

// A User is a row of /generated and of the table.
type User struct {
	ID     int64   `json:"id"`
	Name   string  `json:"name"`
	Email  string  `json:"email"`
	Score  float64 `json:"score"`
	Active bool    `json:"active"`
}

// NewUser computes row i. As in oneloop's route, its name and email share one allocation.
func NewUser(i int64) User {
	var digits [20]byte
	id := strconv.AppendInt(digits[:0], i, 10)
	both := "user " + string(id) + "user" + string(id) + "@example.com"
	split := len("user ") + len(id)
	return User{ID: i, Name: both[:split], Email: both[split:], Score: float64(i%1000) / 8, Active: i%2 == 0}
}
