package apply

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"gantry.deploy/modules/internal/kube"
)

type grants = map[string][]string

func rbacObject(t *testing.T, kind, fields string) (o kube.Object) {
	require.NoError(t, yaml.Unmarshal([]byte("{apiVersion: rbac.authorization.k8s.io/v1, kind: "+kind+", "+fields+"}"), &o))
	return o
}

func TestARoleGrantsWhatItsOldRulesDidNotCover(t *testing.T) {
	const (
		pods    = `{apiGroups: [""], resources: [pods], verbs: [get]}`
		secrets = `{apiGroups: [""], resources: [secrets], verbs: [delete]}`
		oneKey  = `{apiGroups: [""], resources: [secrets], verbs: [delete], resourceNames: [tls]}`
		crossed = `{apiGroups: [""], resources: [pods, secrets], verbs: [get, delete]}`
		all     = `{apiGroups: ["*"], resources: ["*"], verbs: ["*"]}`
		metrics = `{nonResourceURLs: [/metrics], verbs: [get]}`
	)
	for _, c := range []struct {
		live, next string
		want       grants
	}{
		{pods + "," + secrets, secrets + "," + pods, grants{}},
		{pods + "," + secrets, crossed, grants{"pods": {"delete"}, "secrets": {"get"}}},
		{oneKey, secrets, grants{"secrets": {"delete"}}},
		{secrets, oneKey, grants{}},
		{all, crossed + "," + metrics, grants{"the URL /metrics": {"get"}}},
		{pods, all + "," + oneKey, grants{"*.*": {"*"}, "secrets named tls": {"delete"}}},
	} {
		live, next := rbacObject(t, "ClusterRole", "rules: ["+c.live+"]"), rbacObject(t, "ClusterRole", "rules: ["+c.next+"]")
		assert.Equal(t, c.want, newGrants(live, next), c.next)
	}
	assert.Equal(t, grants{"pods": {"get"}}, newGrants(nil, rbacObject(t, "Role", "rules: ["+pods+"]")))
}

func TestABindingGrantsItsRoleToNewHolders(t *testing.T) {
	const web, staff = "{kind: ServiceAccount, name: web, namespace: shop}", "{kind: Group, name: staff}"
	live := rbacObject(t, "RoleBinding", "roleRef: {kind: Role, name: edit}, subjects: ["+web+"]")
	next := rbacObject(t, "RoleBinding", "roleRef: {kind: Role, name: edit}, subjects: ["+staff+", "+web+"]")
	assert.Equal(t, grants{"Role edit": {"Group staff"}}, newGrants(live, next))
	assert.Equal(t, grants{"Role edit": {"ServiceAccount shop/web"}}, newGrants(nil, live))
	implied := rbacObject(t, "RoleBinding", "metadata: {namespace: shop}, roleRef: {kind: Role, name: edit}, subjects: [{kind: ServiceAccount, name: web}]")
	assert.Equal(t, grants{}, newGrants(implied, live))
	live.Set("view", "roleRef", "name")
	assert.Equal(t, grants{"Role edit": {"Group staff", "ServiceAccount shop/web"}}, newGrants(live, next))
}
