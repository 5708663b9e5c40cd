package wait

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestKstatus(t *testing.T) {
	for _, c := range []struct{ status, pending, failure string }{
		{"", "", ""},
		{"conditions: [{type: Ready, status: 'True'}]", "", ""},
		{"conditions: [{type: Ready, status: 'False', message: no issuer}]", "no issuer", ""},
		{"conditions: [{type: Ready, status: 'False', reason: Issuing}]", "Issuing", ""},
		{"conditions: [{type: Ready, status: 'False'}]", "not ready", ""},
		{"conditions: [{type: Stalled, status: 'True', message: bad key}]", "", "bad key"},
	} {
		live := parseOne(t, fmt.Sprintf("{apiVersion: a.example/v1, kind: Widget, metadata: {name: a}, status: {%s}}", c.status))
		pending, err := kstatus(t.Context(), nil, live)
		assert.Equal(t, c.pending, pending, c.status)
		if c.failure == "" {
			assert.NoError(t, err, c.status)
		} else {
			assert.EqualError(t, err, c.failure)
		}
	}
}
