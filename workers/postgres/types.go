package postgres

import (
	"context"
	"database/sql/driver"
	"reflect"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/stdlib"
)

// storeTimestampsInUTC keeps the instant of an argument for a timestamp column, which is read as
// UTC. pgx would store the reading of the argument's own clock, and drop its zone.
func storeTimestampsInUTC(types *pgtype.Map) {
	timestamp := &pgtype.Type{Name: "timestamp", OID: pgtype.TimestampOID, Codec: utcCodec{&pgtype.TimestampCodec{}}}
	types.RegisterType(timestamp)
	types.RegisterType(&pgtype.Type{Name: "_timestamp", OID: pgtype.TimestampArrayOID, Codec: &pgtype.ArrayCodec{ElementType: timestamp}})
}

type utcCodec struct{ pgtype.Codec }

func (c utcCodec) PlanEncode(types *pgtype.Map, oid uint32, format int16, value any) pgtype.EncodePlan {
	if _, ok := value.(pgtype.TimestampValuer); !ok {
		return nil // pgx wraps a time.Time in one, and asks again
	}
	return utcPlan{c.Codec.PlanEncode(types, oid, format, pgtype.Timestamp{})}
}

type utcPlan struct{ pgtype.EncodePlan }

func (p utcPlan) Encode(value any, buf []byte) ([]byte, error) {
	timestamp, err := value.(pgtype.TimestampValuer).TimestampValue()
	if err != nil {
		return nil, err
	}
	timestamp.Time = timestamp.Time.UTC()
	return p.EncodePlan.Encode(timestamp, buf)
}

// acceptEnumSlices lets a slice of a named string type stand for an enum's array, as a []string does.
func acceptEnumSlices(types *pgtype.Map) {
	types.TryWrapEncodePlanFuncs = append(types.TryWrapEncodePlanFuncs, func(value any) (pgtype.WrappedEncodePlanNextSetter, any, bool) {
		t := reflect.TypeOf(value)
		named := t != nil && t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.String && t != reflect.TypeFor[[]string]() &&
			!t.Elem().Implements(reflect.TypeFor[driver.Valuer]())
		return &stringsPlan{}, []string{}, named
	})
}

type stringsPlan struct{ next pgtype.EncodePlan }

func (p *stringsPlan) SetNext(next pgtype.EncodePlan) { p.next = next }

func (p *stringsPlan) Encode(value any, buf []byte) ([]byte, error) {
	slice := reflect.ValueOf(value)
	texts := make([]string, slice.Len())
	for i := range texts {
		texts[i] = slice.Index(i).String()
	}
	return p.next.Encode(texts, buf)
}

// rows names the array types for which pgx has only a number, such as that of an enum's array.
type rows struct {
	*stdlib.Rows
	ctx       context.Context
	connector *connector
}

func (r *rows) ColumnTypeDatabaseTypeName(index int) string {
	name := r.Rows.ColumnTypeDatabaseTypeName(index)
	if oid, err := strconv.ParseUint(name, 10, 32); err == nil {
		if array := r.connector.arrayName(r.ctx, uint32(oid)); array != "" {
			return array
		}
	}
	return name
}

// arrayName returns an underscore and the name of the elements' type, or "" if oid is not known as
// an array. It asks once for each type, on a connection of its own, since the query's is busy.
func (c *connector) arrayName(ctx context.Context, oid uint32) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if name, ok := c.arrayNames[oid]; ok {
		return name
	}
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	opened, err := c.Connector.Connect(ctx)
	if err != nil {
		return ""
	}
	defer opened.Close()
	var name string
	err = opened.(*stdlib.Conn).Conn().QueryRow(ctx, `select coalesce(max('_' || coalesce(base.typname, element.typname)), '')
		from pg_type element left join pg_type base on base.oid = element.typbasetype where element.typarray = $1`, oid).Scan(&name)
	if err != nil {
		return ""
	}
	c.arrayNames[oid] = strings.ToUpper(name)
	return c.arrayNames[oid]
}
