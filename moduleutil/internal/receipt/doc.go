// Package receipt is the stored record of what the applies and undos of one plan have done: its types, and how it is read
// and written. Users keep these files, so a change to a stored field needs a new [Format]. docs/reference/undo.md describes them.
package receipt
