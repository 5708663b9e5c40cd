package others

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"gantry.deploy/moduleutil/gate"
)

type given = map[string]any

func absent(arguments given) given {
	arguments["state"] = "absent"
	return arguments
}

func command(line string) gate.Call {
	return gate.Call{Module: "ansible.builtin.command", Words: strings.Fields(line)}
}

func TestWhatATaskRemoves(t *testing.T) {
	const claims = "kind: PersistentVolumeClaim\nmetadata: {name: a, namespace: shop}\n---\n---\nkind: Service\nmetadata: {name: b}\n"
	for _, c := range []struct {
		module    string
		arguments given
		want      string
	}{
		{"rds_instance", absent(given{"id": "db", "skip_final_snapshot": "yes"}), "rds_instance db: data, its data is lost"},
		{"rds_cluster", absent(given{"cluster_id": "db"}), "rds_cluster db: data, only a final snapshot"},
		{"rds_instance", given{"id": "db", "state": "present", "skip_final_snapshot": true}, ""},
		{"s3_bucket", absent(given{"name": "files"}), "s3_bucket files: data"},
		{"s3_object", given{"bucket": "files", "mode": "delobj", "object": "a"}, "s3_object a: data"},
		{"postgresql_db", absent(given{"name": "shop"}), "postgresql_db shop: data"},
		{"docker_volume", absent(given{"name": "data"}), "docker_volume data: data"},
		{"cloudformation", absent(given{"stack_name": "data"}), "cloudformation data: data, its resources go too"},
		{"ec2_instance", given{"name": "web", "state": "terminated"}, "ec2_instance web: outage, its risk is not judged"},
		{"helm", given{"release_name": "web", "release_state": "absent"}, "helm web: outage"},
		{"lineinfile", absent(given{"path": "/etc/hosts"}), ""},
		{"k8s", absent(given{"kind": "ns", "name": "shop"}), "Namespace shop: data, everything in it"},
		{"k8s", absent(given{"definition": given{"kind": "Deployment", "metadata": given{"name": "web"}}}), "Deployment web: outage, it stops serving"},
		{"k8s", absent(given{"definition": []any{given{"kind": "List", "items": []any{given{"kind": "Secret"}}}}, "name": "a"}), "Secret a: data"},
		{"k8s", absent(given{"definition": claims}), "PersistentVolumeClaim a: data, its data is lost, unless its volume's reclaim policy is Retain; Service b: outage"},
		{"k8s", absent(given{"definition": "{unreadable"}), "k8s : outage, its risk is not judged"},
	} {
		var said []string
		for _, change := range EffectsOf(gate.Call{Module: "any.collection." + c.module, Arguments: c.arguments}).Removes {
			said = append(said, fmt.Sprintf("%s %s: %s, %s", change.Kind, change.Name, change.Dangers[0].Risk, change.Dangers[0].Reason))
		}
		assert.Equal(t, c.want == "", said == nil, "%v", c)
		assert.Contains(t, strings.Join(said, "; "), c.want)
	}
	fromFile := EffectsOf(gate.Call{Module: "kubernetes.core.k8s", Arguments: absent(given{"src": "a.yml"}), Files: given{"src": claims}})
	assert.Len(t, fromFile.Removes, 2)
}

func TestTheNamespaceOfATask(t *testing.T) {
	for want, calls := range map[string][]gate.Call{
		"shop": {
			command("kubectl -n shop delete pod a"), command("echo -n a | /bin/helm upgrade --namespace=shop web ."),
			{Module: "kubernetes.core.helm", Arguments: given{"release_namespace": "shop"}},
			{Module: "kubernetes.core.k8s", Arguments: given{"definition": given{"kind": "Pod", "metadata": given{"namespace": "shop"}}}},
		},
		"": {command("echo -n shop"), command("kubectl get nodes -n"), {Module: "amazon.aws.cloudwatch_metric_alarm", Arguments: given{"namespace": "AWS/EC2"}}},
	} {
		for _, call := range calls {
			assert.Equal(t, want, EffectsOf(call).Namespace, "%v", call)
		}
	}
}

func TestWhatATaskCreates(t *testing.T) {
	for want, call := range map[string]gate.Call{
		"AWS::Logs::LogGroup /web": {Module: "amazon.aws.cloudwatchlogs_log_group", Arguments: given{"log_group_name": "/web"}},
		"AWS::IAM::Role web":       command("aws iam create-role --role-name web"),
		"":                         {Module: "amazon.aws.iam_role", Arguments: absent(given{"name": "web"})},
	} {
		said := ""
		for _, change := range EffectsOf(call).Creates {
			said += change.Kind + " " + change.Name
		}
		assert.Equal(t, want, said)
	}
}
