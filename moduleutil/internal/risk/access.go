package risk

import (
	"regexp"
	"slices"
	"strings"

	"gantry.deploy/moduleutil/internal/plan"
	"gantry.deploy/moduleutil/internal/playbook"
)

// An exposure is a field whose new value widens what can reach a resource, or what it can reach.
type exposure struct {
	reason string
	// These are regular expressions for the resource's kind, the field's path and its new value as JSON.
	kind, path, value string
}

// exposures are listed the worst first.
var exposures = []exposure{
	{"it is open to the whole internet", `SecurityGroupIngress$`, `Cidr`, `"(0\.0\.0\.0|::)/0"`},
	{"it is open to the whole internet", `SecurityGroup$`, `Ingress`, `"(0\.0\.0\.0|::)/0"`},
	{"it becomes public", ``, `(PubliclyAccessible|[aA]ssignPublicIp|\.Scheme|\.AccessControl|\.AuthType)$`, `true|ENABLED|internet-facing|Public|NONE`},
	{"it becomes public", `Bucket$`, `PublicAccessBlock`, `false`},
	{"a container gets the host's privileges", ``, `(?i)\.(privileged|allowPrivilegeEscalation|hostPID|hostIPC|hostNetwork)$`, `true`},
	{"a container gets the host's privileges", ``, `(?i)(capabilities\.add|^pidMode|^ipcMode)$`, `[A-Z]{3}|host`},
	{"a container can reach the host's files", ``, `(?i)(hostPath\.path|host\.sourcePath)$`, ``},
	{"it can see, change or refuse requests to the cluster", `WebhookConfiguration$`, `^webhooks.*\.(url|resources|failurePolicy)$`, ``},
	{"what it lets through changes", `^NetworkPolicy$`, `^spec`, ``},
	{"it is reachable from outside the cluster", `^Service$`, `^spec\.type$`, `LoadBalancer|NodePort`},
	{"it is reachable from outside the cluster", `^Ingress$`, `\.host$`, ``},
	{"all who hold a built-in role get its rights", `^ClusterRole$`, `^metadata\.labels.*/aggregate-to-`, `true`},
	{"it runs with another role", `^AWS::ECS::`, `(?i)taskRoleArn$`, ``},
}

const iamKind = `^AWS::(IAM::|Lambda::Permission|KMS::Key$|(S3|SQS|SNS|SecretsManager)::\w+Policy$)`

// compiled spares the tasks that run in the same binary the cost of these patterns.
var compiled = map[string]*regexp.Regexp{}

func pattern(expression string) *regexp.Regexp {
	if compiled[expression] == nil {
		compiled[expression] = regexp.MustCompile(expression)
	}
	return compiled[expression]
}

func matches(expression, text string) bool { return pattern(expression).MatchString(text) }

// access judges the rights and the exposure that a change gives.
func access(entry playbook.Entry, change playbook.Change) (found []finding) {
	switch {
	case change.Action == plan.Remove && change.Kind == "NetworkPolicy":
		return []finding{{risk: Access, reason: "the traffic that it blocked is let through"}}
	case change.Action == plan.Remove || change.Kind == "CustomResourceDefinition":
		return nil
	case change.Grants != nil && strings.HasSuffix(change.Kind, "Binding"):
		found = newHolders(entry, change)
	case change.Grants != nil:
		found = newRights(change)
	case matches(`^(Cluster)?Role(Binding)?$`, change.Kind):
		found = newWords(change, "it may grant more", `^(rules|aggregationRule|roleRef|subjects)`, `\.(verbs|resources|nonResourceURLs|name)$`)
	case matches(iamKind, change.Kind):
		found = newWords(change, "its policy may grant more", `Polic|Principal|Action|Roles|Users|Groups`, `Action|Resource|Principal|PolicyArns`)
	}
	for rank, e := range exposures {
		if !matches(e.kind, change.Kind) || change.Kind == "NetworkPolicy" && change.Action == plan.Add {
			continue
		}
		var details []string
		for _, field := range changed(change, func(path string) bool { return matches(e.path, path) }) {
			if value := plan.RenderValue(field.After); matches(e.value, value) {
				details = append(details, plan.NameAt(field.Path)+": "+value)
			}
		}
		if details != nil {
			found = append(found, finding{risk: Access, rank: rank, reason: e.reason, detail: strings.Join(slices.Compact(details), ", ")})
		}
	}
	return found
}
