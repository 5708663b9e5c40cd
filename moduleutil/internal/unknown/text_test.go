package unknown

import (
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

var subnet = Placeholder("stack net, output Subnet")

func TestSplitKeepsPlaceholdersWhole(t *testing.T) {
	assert.Equal(t, []string{"a", subnet, "x" + subnet + "y", ""}, Split("a,"+subnet+",x"+subnet+"y,", ","))
	assert.Equal(t, []string{""}, Split("", ","))
}

func TestOneInsideAnothersLabelIsStillOne(t *testing.T) {
	nested := Placeholder(`service "` + subnet + `", ARN`)
	assert.Equal(t, []string{nested}, In(map[string]any{"arn": "is " + nested}))
}

func TestFiltersLeaveATraceAndNoPlaceholder(t *testing.T) {
	for _, mangled := range []string{
		strings.ToUpper(subnet), url.PathEscape(subnet), strings.ReplaceAll(subnet, " ", "-"), strings.Split(subnet, ",")[0],
	} {
		assert.Empty(t, In(mangled), mangled)
		assert.Equal(t, 1, Traces(mangled), mangled)
	}
}

func TestAPlaceholderInALabelLeavesNoTrace(t *testing.T) {
	assert.Equal(t, 1, Traces(Placeholder("service "+Placeholder("stack net, output Cluster")+"/web, ARN")))
}
