package config

// An Error is a fault in the settings, which the user can mend.
type Error struct {
	// Source is the file or the variable that holds the fault.
	Source string
	// Key is the dotted key, or empty when the source as a whole is at fault.
	Key string
	// Problem says what is wrong and, where it can, what would be right.
	Problem string
}

func (e *Error) Error() string {
	if e.Key == "" {
		return e.Source + ": " + e.Problem
	}
	return e.Source + ": " + e.Key + ": " + e.Problem
}
