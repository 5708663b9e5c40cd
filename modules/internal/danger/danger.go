// Package danger finds what is at stake in a change, by the tables of one service. It also holds the rules
// that go by a field's name and so apply to every service.
//
// It imports no SDK and compiles no pattern at start-up, so that any binary can link it at little cost.
package danger

import "gantry.deploy/moduleutil"

// Rules holds the tables that classify the resource kinds and fields of one service, such as AWS or Kubernetes, by their
// dangers.
type Rules struct {
	// Stores holds the prefixes of the kinds that hold data.
	Stores []string
	// StoreSettings holds the suffixes of the kinds that begin like a store and only configure one.
	StoreSettings []string
	// Workloads lists the kinds that serve or route requests.
	Workloads []string
	// Losses covers the kinds that are neither stores nor workloads. The first one that applies is used.
	Losses []Loss
	// Exposures lists the fields that widen access, besides those that do so in every service.
	Exposures []Exposure
	// Safeguards lists the fields that protect data or keep a service up, besides those that do so in every service.
	Safeguards []Safeguard
	// Secrets lists the fields whose removal takes a secret away from the programs that use it.
	Secrets []Fields
}

// Fields selects fields by the kind of their resource and by their path.
type Fields struct{ Kind, Path Pattern }

// SetFields returns the fields of a change that get a value and whose path passes the test.
func SetFields(change moduleutil.Change, test func(path string) bool) (fields []moduleutil.Field) {
	for _, field := range change.Fields {
		if field.After != nil && test(field.Path) {
			fields = append(fields, field)
		}
	}
	return fields
}
