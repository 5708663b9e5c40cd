package danger

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"gantry.deploy/moduleutil"
)

func TestAmountsFall(t *testing.T) {
	for _, c := range []struct {
		before, after string
		want          bool
	}{
		{"10", "9", true}, {"9", "10", false}, {"0.5", "0", true}, {"1Gi", "512Mi", true}, {"1Gi", "1024Mi", false}, {"1", "500m", true},
		{"1G", "1Gi", false}, {"50%", "25%", true}, {"50%", "1", false}, {"50%", "0", true}, {"2", "0%", true}, {"100%", "3", true},
		{Unlimited, "3653", true}, {"1", Unlimited, false}, {"", "1", false}, {"5", "", false}, {"5", "-1", false}, {"5", "few", false},
	} {
		assert.Equal(t, c.want, Falls(c.before, c.after), "%v", c)
	}
	assert.True(t, Shortens("2w", "10d"))
	assert.False(t, Shortens("24h", "1d"))
}

func TestNothingIsClaimedOfAValueThatCannotBeSeen(t *testing.T) {
	for _, unseen := range []string{moduleutil.Masked, moduleutil.UnknownText, "(known after apply: stack net, output Days)"} {
		for name, isWeakened := range map[string]bool{
			"Falls": Falls("5", unseen), "Rises": Rises("5", unseen), "TurnsOff": TurnsOff("true", unseen), "Goes": Goes("5", unseen),
			"Becomes": Becomes("true")("false", unseen), "MovesMajor": MovesMajor(`^(\d+)`)("5.1", unseen),
		} {
			assert.False(t, isWeakened, "%s to %s", name, unseen)
		}
	}
}
