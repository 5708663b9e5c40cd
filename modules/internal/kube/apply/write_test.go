package apply

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWhichWritesGoTogether(t *testing.T) {
	const token = "Secret home/token, type: kubernetes.io/service-account-token"
	for name, c := range map[string]struct {
		objects            string
		isSorted, wasTried bool
		want               []int
	}{
		"what pods use":      {"ServiceAccount home/a,;Secret home/a,;ConfigMap home/a,;Service home/a,;Deployment home/a,", true, true, []int{4, 1}},
		"in a user's order":  {"ServiceAccount home/a,;Service home/a,;Service home/b,", false, true, []int{1, 2}},
		"without a dry run":  {"ServiceAccount home/a,;Service home/a,", true, false, []int{1, 1}},
		"after a quota":      {"ResourceQuota home/a,;Service home/a,", true, true, []int{1, 1}},
		"an account's token": {"ServiceAccount home/a,;Secret home/a,;" + token, true, true, []int{2, 1}},
	} {
		s := &Set{Options: Options{IsSorted: c.isSorted}}
		for text := range strings.SplitSeq(c.objects, ";") {
			creation := &Transition{Desired: described(t, text)}
			if c.wasTried {
				creation.dryRun = creation.Desired
			}
			s.Transitions = append(s.Transitions, creation)
		}
		var sizes []int
		for _, batch := range s.batches(s.Transitions) {
			sizes = append(sizes, len(batch))
		}
		assert.Equal(t, c.want, sizes, name)
	}
}
