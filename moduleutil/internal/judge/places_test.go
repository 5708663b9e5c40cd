package judge

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"gantry.deploy/moduleutil/internal/plan"
)

func TestTwoPlacesAreComparedByTheBestEvidenceThatBothHave(t *testing.T) {
	type place = plan.Target
	for name, c := range map[string]struct {
		approved, found place
		want            bool
	}{
		"another profile of the account": {place{Account: "1", Login: "a", Name: "a"}, place{Account: "1", Login: "b", Name: "b"}, true},
		"the profile in another account": {place{Account: "1", Login: "a", Name: "a"}, place{Account: "2", Login: "a", Name: "a"}, false},
		"another region":                 {place{Account: "1", Region: "a"}, place{Account: "1", Region: "b"}, false},
		"no region in one":               {place{Account: "1"}, place{Account: "1", Region: "b"}, true},
		"no answer for the same profile": {place{Account: "1", Login: "a"}, place{Login: "a"}, true},
		"no answer for another profile":  {place{Account: "1", Login: "a"}, place{Login: "b"}, false},
		"another store without accounts": {place{Endpoint: "a"}, place{Endpoint: "b"}, false},
		"a tunnel to the cluster":        {place{Cluster: "a", ClusterID: "1"}, place{Cluster: "b", ClusterID: "1"}, true},
		"another cluster behind a proxy": {place{Cluster: "a", ClusterID: "1"}, place{Cluster: "a", ClusterID: "2"}, false},
		"another context of a proxy":     {place{Cluster: "a", Login: "x"}, place{Cluster: "a", ClusterID: "2", Login: "y"}, false},
		"a user who may read less":       {place{Cluster: "a", ClusterCA: "c", Name: "x"}, place{Cluster: "a", ClusterCA: "c", ClusterID: "2"}, true},
		"a file that was not there yet":  {place{Name: "x"}, place{Cluster: "a", ClusterID: "1", Name: "x"}, true},
		"another file":                   {place{Name: "x"}, place{Name: "y"}, false},
		"a name that the plan lacked":    {place{}, place{Account: "1", Login: "a", Name: "a"}, false},
		"a login that only one inherits": {place{}, place{Account: "1", Login: "a"}, true},
		"a name known after apply":       {place{Name: "(known after apply: the file)"}, place{Name: "y"}, true},
	} {
		assert.Equal(t, c.want, isSamePlace(c.approved, c.found), name)
	}
}
