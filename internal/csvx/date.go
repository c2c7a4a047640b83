package csvx

import (
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// numericDate matches a date that ends in its year, such as 31/01/2024.
var numericDate = regexp.MustCompile(`^(\d\d?)([-/.]) ?(\d\d?)[-/.] ?(\d{4})\b`)

// clock matches the time of day and zone that end a date.
var clock = regexp.MustCompile(`(?:T|,? +)(\d\d?:\d\d)(:\d\d(?:[.,]\d+)?)? ?([AP]M)? ?(?:Z|UTC|GMT)?([-+]\d\d(?::?\d\d)?)?(?: UTC)?$`)

var dateLayouts = []string{
	"2006-1-2", "2006/1/2", "2006.1.2", "20060102", "2 Jan 2006", "2-Jan-2006", "2 January 2006",
	"Jan 2 2006", "January 2 2006", "Mon 2 Jan 2006", "Monday 2 January 2006", "Monday January 2 2006",
}

const notADate = misfit("is not a date with a day, a month and a four-digit year; write it as 2024-01-31 or 2024-01-31 15:04:05")

// dayAndMonth reads a date such as 31/01/2024. With points it has its day first everywhere.
func dayAndMonth(text string) (parts []string, dayFirst, monthFirst bool) {
	if parts = numericDate.FindStringSubmatch(text); parts == nil {
		return nil, false, false
	}
	a, _ := strconv.Atoi(parts[1])
	b, _ := strconv.Atoi(parts[3])
	return parts, b <= 12, a <= 12 && a != b && parts[2] != "."
}

func showsDayFirst(f *field, text string) (yes, ok bool) {
	parts, dayFirst, monthFirst := dayAndMonth(text)
	if dayFirst == monthFirst || f.form != asTime {
		return false, false
	}
	first, _ := strconv.Atoi(parts[1])
	return dayFirst, parts[2] != "." && (monthFirst || first > 12)
}

// parseTime takes a time with no zone as UTC.
func parseTime(r *reader, text string, v reflect.Value) (err error) {
	t := v.Addr().Interface().(*time.Time)
	for _, layout := range [...]string{time.RFC3339, time.DateOnly, time.DateTime} {
		if *t, err = time.ParseInLocation(layout, text, time.UTC); err == nil {
			return nil
		}
	}

	date, timeOfDay, clockLayout := strings.ToUpper(strings.Join(strings.Fields(text), " ")), "", ""
	if parts := clock.FindStringSubmatch(date); parts != nil {
		date = strings.TrimSuffix(date, parts[0])
		seconds, zone := (parts[2] + ":00")[:max(3, len(parts[2]))], strings.ReplaceAll(parts[4], ":", "")
		if zone == "" {
			zone = "+00"
		}
		timeOfDay, clockLayout = " "+parts[1]+seconds+parts[3]+" "+(zone + "00")[:5], " 15:04:05 -0700"
		if parts[3] != "" {
			clockLayout = " 3:04:05PM -0700"
		}
	}
	if parts, dayFirst, monthFirst := dayAndMonth(date); parts != nil && parts[0] == date {
		if yes, ok := showsDayFirst(&field{form: asTime}, date); ok {
			if err := r.dayFirst.note(yes); err != nil {
				return err
			}
		} else if dayFirst && monthFirst {
			if err := r.settle(&r.dayFirst, showsDayFirst); err != nil {
				return err
			}
			if dayFirst, ok = r.dayFirst.rely(text, r.line); !ok {
				return misfit("could have its day or its month first, and the file does not settle which; write it year first, as in 2024-01-31")
			}
		}
		if date = parts[4] + "-" + parts[1] + "-" + parts[3]; dayFirst {
			date = parts[4] + "-" + parts[3] + "-" + parts[1]
		}
	}
	date = strings.ReplaceAll(date, ",", "")
	for _, layout := range dateLayouts {
		if *t, err = time.ParseInLocation(layout+clockLayout, date+timeOfDay, time.UTC); err == nil {
			return nil
		}
	}
	return notADate
}
