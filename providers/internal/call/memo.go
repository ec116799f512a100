package call

import "sync"

// A Memo keeps the results of look-ups, failed ones too, so that a batch makes each only once.
// The zero value is ready, and it is safe for concurrent use.
type Memo[T any] struct{ results sync.Map }

// Get returns what look returned the first time that key was asked for.
func (m *Memo[T]) Get(key string, look func() (T, error)) (T, error) {
	once, _ := m.results.LoadOrStore(key, sync.OnceValues(look))
	return once.(func() (T, error))()
}
