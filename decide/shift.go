package decide

import (
	"fmt"
	"slices"
	"time"
)

// Shift is one row of a timetable. One that does not end after it starts runs past midnight,
// and belongs to the day on which it starts.
type Shift struct {
	Name     string
	From, To time.Duration  // since midnight, by the clock on the wall
	Days     []time.Weekday // empty: every day
}

const (
	minutesADay  = 24 * 60
	minutesAWeek = 7 * minutesADay
)

// Timetable names the shift for a moment. It goes by the clock on the wall, as people do, so a
// night is an hour longer or shorter when the clocks change. The zero Timetable has no shifts.
type Timetable struct {
	zone    *time.Location
	minutes []string // the shift for each minute of the week, from Sunday
}

// NewTimetable refuses shifts that overlap.
func NewTimetable(zone *time.Location, shifts []Shift) (Timetable, error) {
	minutes := make([]string, minutesAWeek)
	for _, shift := range shifts {
		from, to := int(shift.From.Minutes()), int(shift.To.Minutes())
		if to <= from {
			to += minutesADay
		}
		days := shift.Days
		if len(days) == 0 {
			days = []time.Weekday{0, 1, 2, 3, 4, 5, 6}
		}
		for _, day := range days {
			for minute := from; minute < to; minute++ {
				i := (int(day)*minutesADay + minute) % minutesAWeek
				if minutes[i] != "" {
					return Timetable{}, fmt.Errorf("shifts %q and %q overlap on %s at %02d:%02d; a part can belong to only one",
						minutes[i], shift.Name, time.Weekday(i/minutesADay), i%minutesADay/60, i%60)
				}
				minutes[i] = shift.Name
			}
		}
	}
	return Timetable{zone, minutes}, nil
}

// At returns the shift's name, or "" between shifts.
func (t Timetable) At(moment time.Time) string {
	if t.zone == nil {
		return ""
	}
	local := moment.In(t.zone)
	return t.minutes[int(local.Weekday())*minutesADay+local.Hour()*60+local.Minute()]
}

// BetweenShifts is false for a timetable with no shifts at all.
func (t Timetable) BetweenShifts(moment time.Time) bool {
	return t.At(moment) == "" && slices.ContainsFunc(t.minutes, func(name string) bool { return name != "" })
}
