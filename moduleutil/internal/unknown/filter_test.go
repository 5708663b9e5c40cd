package unknown

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var output = Source{Step: 1, Key: "Subnet"}

func filtered(filters string) Source { return Source{Step: 1, Key: "Subnet", Through: filters} }

func TestACheckReplacesWhatAFilterMakesOfAPlaceholder(t *testing.T) {
	through := func(key string) string { return "(known after apply: stack net, output Subnet through " + key + ")" }
	spoilt := func(name string) string { return "(known after apply, and changed by " + name + ")" }
	list, comma := through("split"), []string{","}
	for name, c := range map[string]struct {
		use  Filtering
		want any
	}{
		"a known text":            {Filtering{Name: "lower", Text: "Web"}, nil},
		"a harmless filter":       {Filtering{Name: "default", Text: subnet}, nil},
		"a whole one":             {Filtering{Name: "lower", Text: subnet}, through("lower")},
		"a second filter":         {Filtering{Name: "upper", Text: through("lower")}, through("lower through upper")},
		"arguments":               {Filtering{Name: "replace", Text: subnet, Args: []string{"a", "b"}}, through("replace c868")},
		"a whole one, split":      {Filtering{Name: "split", Text: subnet, Args: comma}, []string{list}},
		"among commas":            {Filtering{Name: "split", Text: "a," + subnet, Args: comma}, []string{"a", subnet}},
		"among other separators":  {Filtering{Name: "rsplit", Text: "a/" + subnet, Args: []string{"/"}}, []string{spoilt("rsplit")}},
		"within a text":           {Filtering{Name: "upper", Text: "a-" + subnet}, spoilt("upper")},
		"within base64":           {Filtering{Name: "b64encode", Text: "a-" + subnet}, nil},
		"within JSON":             {Filtering{Name: "from_json", Text: `["` + subnet + `"]`}, nil},
		"within a document":       {Filtering{Name: "replace", Text: "a\n" + subnet}, nil},
		"within one line":         {Filtering{Name: "upper", Text: "a" + subnet + "\n"}, spoilt("upper")},
		"a list, joined":          {Filtering{Name: "join", Args: comma, Result: list}, nil},
		"a list, joined by a str": {Filtering{Name: "join", Text: ",", Result: list}, nil},
		"a list, joined anew":     {Filtering{Name: "join", Args: []string{" "}, Result: list}, spoilt("join")},
		"single values, joined":   {Filtering{Name: "join", Args: []string{" "}, Result: "a " + subnet}, nil},
	} {
		assert.Equal(t, c.want, new(Table).Follow(c.use, true), name)
	}
}

func TestAPlanRunRecordsEachChainOfFilters(t *testing.T) {
	var table Table
	table.Record(output, subnet)
	table.Record(output, subnet)
	lower := table.Follow(Filtering{Name: "lower", Text: subnet}, true).(string)
	upper := table.Follow(Filtering{Name: "upper", Text: lower}, true).(string)
	assert.Equal(t, []string{subnet}, table.Texts(output))
	assert.Equal(t, []Source{filtered("lower | upper")}, table.Sources(upper))
}

func TestTheRealRunRecordsOnlyTheApprovedChains(t *testing.T) {
	table := NewTable([]Value{{Source: filtered("lower | reverse")}, {Source: filtered("split")}})
	table.Record(output, "A,B,C")
	for _, use := range []Filtering{
		{Name: "lower", Text: "A,B,C", Result: "a,b,c"},
		{Name: "reverse", Text: "a,b,c", Result: "c,b,a"},
		{Name: "reverse", Text: "A,B,C", Result: "C,B,A"},
		{Name: "lower", Text: "Another", Result: "another"},
		{Name: "split", Text: "A,B,C", Args: []string{","}, Parts: []string{"A", "B", "C"}},
		{Name: "split", Text: "A,B,C", Args: []string{"B"}, Parts: []string{"A,", ",C"}},
	} {
		assert.Nil(t, table.Follow(use, false), use)
	}
	for source, want := range map[Source][]string{
		filtered("lower"): {"a,b,c"}, filtered("lower | reverse"): {"c,b,a"}, filtered("split"): {"A,B,C", "A", "C"},
		filtered("reverse"): nil, {Key: "lower"}: nil,
	} {
		assert.Equal(t, want, table.Texts(source), source)
	}
}

func TestABareFilterOfFormat2TakesAnyOutputButNoOtherText(t *testing.T) {
	table := NewTable([]Value{{Source: Source{Key: "reverse"}}})
	table.Record(output, "AB")
	table.Follow(Filtering{Name: "lower", Text: "AB", Result: "ab"}, false)
	table.Follow(Filtering{Name: "reverse", Text: "ab", Result: "ba"}, false)
	table.Follow(Filtering{Name: "reverse", Text: "xy", Result: "yx"}, false)
	assert.Equal(t, []string{"ba"}, table.Texts(Source{Key: "reverse"}))
	assert.False(t, NewTable([]Value{Given("time"), Assigned("address", "n1")}).hasBareFilters)
}

func TestAValueIsStoredWithItsSource(t *testing.T) {
	for value, want := range map[Value]string{
		{}:                          `"(known after apply)"`,
		Given("the \"time\" (UTC)"): `{"placeholder": "(known after apply: the time UTC)", "step": 0, "key": "given the time UTC"}`,
		Assigned("web", "n1"):       `{"placeholder": "(known after apply: assigned to web n1)", "step": 0, "key": "assigned to web"}`,
		{"p", filtered("lower")}:    `{"placeholder": "p", "step": 1, "key": "Subnet", "through": "lower"}`,
	} {
		stored, err := json.Marshal(value)
		require.NoError(t, err)
		assert.JSONEq(t, want, string(stored))
	}
}
