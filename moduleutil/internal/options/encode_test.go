package options

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestEncodeLeavesOutOnlyWhatIsUnset(t *testing.T) {
	value := struct {
		CreatedAt, UpdatedAt time.Time
		Rollout              rollout
		Reason               *string
	}{
		CreatedAt: time.Date(2016, 10, 11, 19, 40, 14, 979e6, time.UTC),
		UpdatedAt: time.Date(2016, 10, 11, 21, 40, 14, 0, time.FixedZone("", 7200)),
		Rollout:   rollout{Breaker: &breaker{}, Alarms: []string{}, DockerLabels: map[string]string{"MyLabel": ""}},
		Reason:    new(""),
	}
	assert.Equal(t, map[string]any{
		"created_at": "2016-10-11T19:40:14.979000+00:00",
		"updated_at": "2016-10-11T19:40:14+00:00",
		"reason":     "",
		"rollout": map[string]any{
			"breaker":       map[string]any{"enable": false, "rollback": false},
			"alarms":        []any{},
			"docker_labels": map[string]any{"MyLabel": ""},
		},
	}, Encode(value, SnakeCase))
}
