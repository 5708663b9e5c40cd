package releases

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"gantry.deploy/modules/internal/helm/storage"
	"gantry.deploy/modules/internal/kube/apply"
)

func TestIsServerSide(t *testing.T) {
	clientSide, serverSide := record(storage.Deployed, nil), appliedServerSide(record(storage.Deployed, nil))
	// Each row holds the answer for an install, after a client-side revision, and after a server-side one.
	for options, want := range map[Options][]bool{
		{}:                                {false, false, true},
		{ServerSide: "auto"}:              {true, false, true},
		{ForceConflicts: true}:            {true, false, true},
		{ServerSide: "true"}:              {true, true, true},
		{ServerSide: "false"}:             {false, false, false},
		{ServerSide: "auto", Force: true}: {false, false, false},
	} {
		assert.Equal(t, want, []bool{options.isServerSide(nil), options.isServerSide(clientSide), options.isServerSide(serverSide)}, "%+v", options)
	}
}

func TestMethod(t *testing.T) {
	clientSide, serverSide := record(storage.Deployed, nil), appliedServerSide(record(storage.Deployed, nil))
	assert.Equal(t, apply.TwoWayForCustom, Options{}.method(clientSide, false))
	assert.Equal(t, apply.ThreeWay, Options{}.method(clientSide, true))
	assert.Equal(t, apply.ServerSide, Options{}.method(serverSide, true))
	assert.Equal(t, apply.Replace, Options{Force: true}.method(clientSide, true))
}
