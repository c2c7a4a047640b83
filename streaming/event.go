package streaming

import (
	"strconv"
	"strings"
)

// An Event is one server-sent event. Both fields may be a user's text: nothing in them can start
// another field or event. Bytes that are not UTF-8 arrive as U+FFFD.
type Event struct {
	Name string // what a browser listens for; empty means "message". A line break arrives as a space.
	Data string // may be empty. Every line break arrives as "\n", as the format has no other.
}

// MissedEvent names the event that tells a returning client that it may have missed some: the
// history no longer reaches back to its last one, or that came from another [Hub].
const MissedEvent = "missed"

var (
	nameBreaks = strings.NewReplacer("\r\n", " ", "\r", " ", "\n", " ")
	dataBreaks = strings.NewReplacer("\r\n", "\ndata: ", "\r", "\ndata: ", "\n", "\ndata: ")
)

func (e Event) encode(id eventID) []byte {
	name := nameBreaks.Replace(strings.ToValidUTF8(e.Name, "\uFFFD"))
	data := dataBreaks.Replace(strings.ToValidUTF8(e.Data, "\uFFFD"))
	const framing = 48 // the field names, and a number of up to 20 digits
	text := id.appendField(make([]byte, 0, len(id.hub)+len(name)+len(data)+framing))
	if name != "" {
		text = append(append(append(text, "event: "...), name...), '\n')
	}
	return append(append(append(text, "data: "...), data...), "\n\n"...)
}

// An eventID is a place in one hub's sequence of events.
type eventID struct {
	hub string
	seq uint64
}

func parseEventID(text string) (id eventID, ok bool) {
	hub, number, _ := strings.Cut(text, "-")
	seq, err := strconv.ParseUint(number, 10, 64)
	return eventID{hub, seq}, err == nil
}

func (id eventID) appendField(dst []byte) []byte {
	dst = append(append(append(dst, "id: "...), id.hub...), '-')
	return append(strconv.AppendUint(dst, id.seq, 10), '\n')
}

// heartbeat has no data, so a client dispatches nothing. It does keep the id, which lets it
// resume even if it has yet to receive an event.
func heartbeat(id eventID) []byte {
	return append(id.appendField([]byte(": heartbeat\n")), '\n')
}
