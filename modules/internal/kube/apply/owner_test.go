package apply

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"gantry.deploy/modules/internal/kube"
)

func TestOwnership(t *testing.T) {
	owner := &Owner{Annotations: map[string]string{"owner": "us"}, Refusal: func(kube.Object) string { return "is theirs" }}
	markedBy := func(name string) kube.Object {
		return parseOne(t, "{apiVersion: v1, kind: Pod, metadata: {name: a, annotations: {owner: '"+name+"'}}}")
	}
	ours := markedBy("us")
	for name, c := range map[string]struct {
		transition      Transition
		refused, spared bool
	}{
		"new to the set, and ours":       {Transition{Live: ours}, false, false},
		"new to the set, and unmarked":   {Transition{Live: markedBy("")}, true, true},
		"written by us, and unmarked":    {Transition{Previous: ours, Live: markedBy("")}, false, false},
		"written by us, and given away":  {Transition{Previous: ours, Live: markedBy("them")}, false, true},
		"perhaps written, and unmarked":  {Transition{Previous: ours, Unconfirmed: true, Live: markedBy("")}, true, true},
		"perhaps written, and with mark": {Transition{Previous: ours, Unconfirmed: true, Live: ours}, false, false},
	} {
		assert.Equal(t, c.refused, owner.checkClaim(&c.transition) != nil, name)
		assert.Equal(t, c.spared, owner.keeps(&c.transition), name)
	}
}
