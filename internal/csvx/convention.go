package csvx

import (
	"fmt"
	"strings"
)

// A convention is a choice of two that holds for a whole file: whether the decimal mark is a comma,
// or whether the day comes first. Values that can be read only one way settle it for the rest.
type convention struct {
	yes, no bool // values of each kind have been seen

	// The first value that was read by the convention, rather than on its own evidence.
	relied     string
	reliedLine int64
}

// note records what a value shows. It fails if an earlier value was read the other way.
func (c *convention) note(yes bool) error {
	if c.relied != "" && yes != c.yes {
		return mismatch(fmt.Sprintf("is written another way than %s on line %d was taken to be; write them all the same way", show(c.relied), c.reliedLine))
	}
	c.yes, c.no = c.yes || yes, c.no || !yes
	return nil
}

func (c *convention) open() bool { return !c.yes && !c.no }

// rely returns the choice for an ambiguous value, if there is one.
func (c *convention) rely(text string, line int64) (yes, settled bool) {
	if settled = c.yes != c.no; settled && c.relied == "" {
		c.relied, c.reliedLine = text, line
	}
	return c.yes, settled
}

// settle searches the current row and those below for a value that shows an open convention.
func (r *reader) settle(c *convention, shows func(f *field, text string) (yes, ok bool)) error {
	if r.row == 0 {
		return nil // a title is being tried as a row
	}
	cells := r.cells
	for i := 0; c.open(); i++ {
		for j, f := range r.fields[:min(len(cells), len(r.fields))] {
			if f == nil {
				continue
			}
			if yes, ok := shows(f, strings.TrimSpace(cells[j].text)); ok {
				c.yes, c.no = c.yes || yes, c.no || !yes
			}
		}
		if !c.open() {
			break
		}
		rec, err := r.in.peek(i)
		if err != nil {
			return outsideText(err)
		}
		cells, _ = split(nil, rec, r.comma)
	}
	return nil
}
