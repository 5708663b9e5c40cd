package sdk

import (
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/strvals"
)

// Set parses text as the argument of Helm's --set, and merges the values into the map.
func Set(text string, into map[string]any) error { return strvals.ParseInto(text, into) }

// SetString is like [Set], for --set-string.
func SetString(text string, into map[string]any) error { return strvals.ParseIntoString(text, into) }

// SetJSON is like [Set], for --set-json.
func SetJSON(text string, into map[string]any) error { return strvals.ParseJSON(text, into) }

// SetLiteral is like [Set], for --set-literal.
func SetLiteral(text string, into map[string]any) error { return strvals.ParseLiteralInto(text, into) }

// SetFile is like [Set], for --set-file. It calls read for the content of each file.
func SetFile(text string, into map[string]any, read func(location string) (string, error)) error {
	return strvals.ParseIntoFile(text, into, func(location []rune) (any, error) { return read(string(location)) })
}

// Coalesce adds to given the values of earlier that it lacks, as --reuse-values does, and returns it.
func Coalesce(given, earlier map[string]any) map[string]any {
	return chartutil.CoalesceTables(given, earlier)
}

// Coalesce returns the given values merged over the chart's own defaults.
func (c *Chart) Coalesce(given map[string]any) (map[string]any, error) {
	return chartutil.CoalesceValues(&chart.Chart{Metadata: c.chart.Metadata, Values: c.chart.Values}, given)
}
