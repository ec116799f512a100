package wire

import "time"

// Lengths of windows.
const (
	FiveHourSpan = 5 * time.Hour
	Day          = 24 * time.Hour
	Week         = 7 * Day
	// Month is a calendar or billing month, which has no fixed length.
	Month time.Duration = 0
)

// China is UTC+8, in which several vendors keep their calendars.
func China() *time.Location { return time.FixedZone("UTC+8", 8*60*60) }

// After returns the instant that follows a wait, or the zero time if there is no wait.
func After(now time.Time, wait time.Duration) time.Time {
	if wait <= 0 {
		return time.Time{}
	}
	return now.Add(wait)
}

// NextDay returns the first midnight in zone after now.
func NextDay(now time.Time, zone *time.Location) time.Time {
	year, month, day := now.In(zone).Date()
	return time.Date(year, month, day+1, 0, 0, 0, 0, zone).UTC()
}

// NextWeek returns the first Monday 00:00 in zone after now.
func NextWeek(now time.Time, zone *time.Location) time.Time {
	local := now.In(zone)
	sinceMonday := (int(local.Weekday()) + 6) % 7
	return time.Date(local.Year(), local.Month(), local.Day()+7-sinceMonday, 0, 0, 0, 0, zone).UTC()
}

// NextMonth returns the start of the calendar month, in UTC, that follows now.
func NextMonth(now time.Time) time.Time {
	year, month, _ := now.UTC().Date()
	return time.Date(year, month+1, 1, 0, 0, 0, 0, time.UTC)
}
