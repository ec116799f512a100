// Package opencode lists the models of opencode 1 and 2 and runs jobs on them, each through a
// private server and its API.
package opencode
