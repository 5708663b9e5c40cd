package api

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"gantry.deploy/moduleutil"
)

func TestDifferencesHaveNoValuesUnderNoLog(t *testing.T) {
	differences := []moduleutil.Field{{Path: "a", After: "secret"}}
	for noLog, want := range map[bool]string{false: `a is unset instead of "secret"`, true: "a"} {
		assert.Equal(t, want, (&Client{Task: &moduleutil.Task{NoLog: noLog}}).DescribeDifferences(differences))
	}
}
