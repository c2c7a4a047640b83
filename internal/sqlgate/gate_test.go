package sqlgate

import (
	"database/sql"
	"testing"
)

func inside(t *Ticket) bool {
	select {
	case <-t.Admitted:
		return true
	default:
		return t.Admitted == nil
	}
}

func TestGateAdmitsInOrderAndThenForgets(t *testing.T) {
	var g Gate
	db := new(sql.DB)
	first, quitter, second, third := g.Join(db, 1, 3), g.Join(db, 1, 3), g.Join(db, 1, 3), g.Join(db, 1, 3)
	if g.Join(db, 1, 3) != nil {
		t.Error("joined a full line")
	}
	other := g.Join(new(sql.DB), 1, 0)
	quitter.Leave()
	if !inside(first) || !inside(other) || inside(second) {
		t.Error("each database should have exactly its first user inside")
	}
	first.Leave()
	if !inside(second) || inside(third) {
		t.Error("the place should pass to the oldest waiter alone")
	}
	late := g.Join(db, 2, 3)
	if !inside(third) || inside(late) {
		t.Error("a new place should go to the oldest waiter")
	}
	for _, ticket := range []*Ticket{second, third, late, other} {
		ticket.Leave()
	}
	if len(g.lines) > 0 {
		t.Errorf("%d databases are remembered", len(g.lines))
	}
}
