package apply

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/kubetest"
)

var versions = map[string]string{
	"PriorityClass": "scheduling.k8s.io/v1", "IngressClass": "networking.k8s.io/v1", "Ingress": "networking.k8s.io/v1",
	"Deployment": "apps/v1", "Role": rbacGroup + "/v1", "RoleBinding": rbacGroup + "/v1", "Widget": "a.example/v1", "ClusterPolicy": "a.example/v1",
	"CustomResourceDefinition": "apiextensions.k8s.io/v1",
}

// described returns the object for a text such as "Service home/a, spec: {}".
func described(t *testing.T, text string) kube.Object {
	heading, fields, _ := strings.Cut(text, ",")
	kind, place, _ := strings.Cut(heading, " ")
	namespace, name, _ := strings.Cut(place, "/")
	apiVersion := "v1"
	if strings.HasPrefix(kind, "Validating") || strings.HasPrefix(kind, "Mutating") {
		apiVersion = admissionGroup + "/v1"
	} else if versions[kind] != "" {
		apiVersion = versions[kind]
	}
	o := parseOne(t, "{apiVersion: "+apiVersion+", kind: "+kind+", "+fields+"}")
	o.Set(name, "metadata", "name")
	o.Set(namespace, "metadata", "namespace")
	return o
}

// storing returns a cluster that has the objects, and the kind of the refused one.
func storing(t *testing.T, refused kube.Object, objects []kube.Object) *storedObjects {
	bodies, kinds := map[string]string{}, map[string][]any{}
	for i, o := range append(objects, refused) {
		resource, _ := meta.UnsafeGuessKindToResource(o.GVK())
		group, plural := "/apis/"+o.Text("apiVersion"), resource.Resource
		group = strings.Replace(group, "/apis/v1", "/api/v1", 1)
		kinds[group] = append(kinds[group], map[string]any{"name": plural, "kind": o.Kind(), "namespaced": o.Namespace() != ""})
		bodies[group] = string(kube.Object{"resources": kinds[group]}.JSON())
		if o.Namespace() != "" {
			group += "/namespaces/" + o.Namespace()
		}
		if i < len(objects) {
			bodies[group+"/"+plural+"/"+o.Name()] = string(o.JSON())
			bodies[group+"/"+plural] = string(kube.Object{"items": []any{o}}.JSON())
		}
	}
	return &storedObjects{reader: kubetest.Connect(t, kubetest.Replies(bodies)).Reader}
}

func TestWhichEarlierWriteMayLiftARefusal(t *testing.T) {
	answer := func(code int32, fields ...string) error {
		status := metav1.Status{Code: code, Message: "in any words", Details: &metav1.StatusDetails{}}
		for _, field := range fields {
			status.Details.Causes = append(status.Details.Causes, metav1.StatusCause{Field: field})
		}
		return &apierrors.StatusError{ErrStatus: status}
	}
	var (
		forbidden, denied = answer(http.StatusForbidden), answer(http.StatusUnprocessableEntity, "")
		invalid, taken    = answer(http.StatusUnprocessableEntity, "spec.selector"), answer(http.StatusUnprocessableEntity, "spec.ports[0].nodePort")
	)
	const (
		pod, settings = "Pod home/a, spec: {serviceAccountName: robot}", "ConfigMap home/a, data: {secret: tls}"
		newDefault    = "PriorityClass /b, globalDefault: true"
		taker, holder = "Service home/b, spec: {type: NodePort, ports: [{nodePort: 30001}]}", "Service away/a, spec: {type: NodePort, ports: [{nodePort: 30001}]}"
		rules         = "[{apiGroups: [''], resources: [configmaps]}]"
		policy        = "ValidatingAdmissionPolicy /p, spec: {paramKind: {kind: Secret}, matchConstraints: {resourceRules: " + rules + "}}"
		binding       = "ValidatingAdmissionPolicyBinding /b, spec: {policyName: p, paramRef: {name: limits}}"
		webhook       = "ValidatingWebhookConfiguration /w, webhooks: [{clientConfig: {service: {namespace: guard}}, rules: " + rules + "}]"
		mutator       = "MutatingWebhookConfiguration /w, webhooks: [{rules: " + rules + "}]"
		quota         = "ResourceQuota home/q,"
	)
	for name, c := range map[string]struct {
		object string
		answer error
		// stored holds objects between semicolons. earlier is written, or removed if it begins with a minus.
		stored, earlier string
		want            verdict
	}{
		"the default class gives way": {newDefault, forbidden, "PriorityClass /a, globalDefault: true", "PriorityClass /a,", mayBeLifted},
		"the default class goes":      {newDefault, forbidden, "PriorityClass /a, globalDefault: true", "-PriorityClass /a,", mayBeLifted},
		"another class changes":       {newDefault, forbidden, "PriorityClass /a,", "PriorityClass /a, value: 1", refused},
		"the default IngressClass gives way": {
			"Ingress home/a,", forbidden, "IngressClass /a, metadata: {annotations: {ingressclass.kubernetes.io/is-default-class: 'true'}}", "IngressClass /a,", mayBeLifted,
		},
		"a port is given up":             {taker, taken, holder, "Service away/a, spec: {type: ClusterIP, ports: [{nodePort: 30001}]}", mayBeLifted},
		"a port's holder goes":           {taker, taken, holder, "-" + holder, mayBeLifted},
		"a port is kept":                 {taker, taken, holder, holder, refused},
		"a quota changes":                {settings, forbidden, quota, quota, mayBeLifted},
		"a quota is added":               {settings, forbidden, "", quota, refused},
		"a quota changes elsewhere":      {settings, forbidden, "ResourceQuota away/q,", "ResourceQuota away/q,", refused},
		"a quota mends no value":         {settings, invalid, quota, quota, refused},
		"a removal frees a quota":        {settings, forbidden, quota, "-ConfigMap home/b,", mayBeLifted},
		"a removal without a quota":      {settings, forbidden, "", "-ConfigMap home/b,", refused},
		"a workload frees a quota":       {pod, forbidden, quota + ";Deployment home/d,", "Deployment home/d,", mayBeLifted},
		"a LimitRange sets limits":       {pod, invalid, "", "LimitRange home/l,", mayBeLifted},
		"a LimitRange is for pods":       {settings, forbidden, "", "LimitRange home/l,", refused},
		"the namespace gets a label":     {pod, forbidden, "Namespace /home,", "Namespace /home, metadata: {labels: {a: b}}", mayBeLifted},
		"another namespace gets a label": {pod, forbidden, "Namespace /away,", "Namespace /away, metadata: {labels: {a: b}}", refused},
		"the pod's account is made":      {pod, forbidden, "", "ServiceAccount home/robot,", awaitsReference},
		"another account is made":        {pod, forbidden, "", "ServiceAccount home/other,", refused},
		"the schema changes": {
			"Widget home/a,", invalid, "", "CustomResourceDefinition /c, spec: {group: a.example, names: {kind: Widget}}", mayBeLifted,
		},
		"the policy changes":             {settings, denied, policy, policy, mayBeLifted},
		"a policy is added":              {settings, denied, "", policy, refused},
		"a policy for other kinds":       {pod, denied, policy, policy, refused},
		"the binding goes":               {settings, denied, policy + ";" + binding, "-" + binding, mayBeLifted},
		"the policy's parameter changes": {settings, denied, policy + ";" + binding, "Secret home/limits,", mayBeLifted},
		"something else changes":         {settings, denied, policy + ";" + binding, "Secret home/other,", refused},
		"the webhook goes":               {settings, forbidden, webhook, "-" + webhook, mayBeLifted},
		"the webhook mends no value":     {settings, invalid, webhook, "-" + webhook, refused},
		"the webhook's server changes":   {settings, forbidden, webhook, "Deployment guard/d,", mayBeLifted},
		"a policy engine's rule changes": {settings, forbidden, webhook, "ClusterPolicy /c,", mayBeLifted},
		"what the object names is made":  {settings, forbidden, webhook, "Secret home/tls,", mayBeLifted},
		"a rule without a webhook":       {settings, forbidden, "", "ClusterPolicy /c,", refused},
		"a mutating webhook is added":    {settings, invalid, "", mutator, mayBeLifted},
		"a role is bound":                {"Role home/r,", forbidden, "", "RoleBinding home/b, subjects: [{name: me}]", mayBeLifted},
		"a grant lifts no admission":     {settings, forbidden, "", "RoleBinding home/b, subjects: [{name: me}]", refused},
		"the namespace is missing":       {pod, apierrors.NewNotFound(schema.GroupResource{Resource: "namespaces"}, "home"), "", quota, missingNamespace},
		"the kind is missing":            {pod, apierrors.NewNotFound(schema.GroupResource{}, ""), "", quota, missingKind},
	} {
		var stored []kube.Object
		for text := range strings.FieldsFuncSeq(c.stored, func(r rune) bool { return r == ';' }) {
			stored = append(stored, described(t, text))
		}
		text, isRemoval := strings.CutPrefix(c.earlier, "-")
		earlier := earlierWrite{subject: described(t, text)}
		if !isRemoval {
			earlier.next = earlier.subject
		}
		r := refusal{object: described(t, c.object), answer: c.answer}
		r.cluster = storing(t, r.object, stored)
		assert.Equal(t, c.want, r.verdict(t.Context(), []earlierWrite{earlier}), name)
	}
}
