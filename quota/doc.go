// Package quota keeps the account of what each pool has left: its windows, what its vendor last
// said, the calls that leases hold, its breakers and its demand.
//
// Every rule is written here once. A [Store] only keeps bytes under a version, and a [Ledger]
// changes them atomically.
package quota
