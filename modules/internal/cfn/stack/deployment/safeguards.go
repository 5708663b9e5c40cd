package deployment

import (
	"gantry.deploy/modules/internal/cfn/stack/request"
	"gantry.deploy/modules/internal/cfn/template"
	"gantry.deploy/moduleutil"
)

// Safeguards holds the differences between a stack's policy and termination protection and those that a task asks for.
type Safeguards struct {
	Protection, Policy []moduleutil.Field
	// UncomparedPolicy shows a policy that could not be compared with the stack's. It is set only along with an update.
	UncomparedPolicy []moduleutil.Field
	// Override shows the policy that applies to this update alone.
	Override []moduleutil.Field
}

// compareSafeguards compares the task's safeguards with the stack's. livePolicy is nil if it cannot be read.
func compareSafeguards(wanted *request.Content, exists, isProtected bool, livePolicy any) (changes Safeguards) {
	if wanted.Safeguards.TerminationProtection != nil {
		changes.Protection = moduleutil.Compare("TerminationProtection", isProtected, *wanted.Safeguards.TerminationProtection)
	}
	switch policy := wanted.Policy; {
	case policy == nil:
	case policy.Document == nil:
		_, url := policy.Fields()
		changes.UncomparedPolicy = moduleutil.Compare("StackPolicy", nil, url)
	case !exists:
		changes.Policy = template.Compare("StackPolicy", nil, policy.Document)
	case livePolicy == nil:
		changes.UncomparedPolicy = template.Compare("StackPolicy", nil, policy.Document)
	default:
		changes.Policy = template.Compare("StackPolicy", livePolicy, policy.Document)
	}
	if exists && wanted.Override != nil {
		changes.Override = moduleutil.Compare("StackPolicyDuringUpdate", nil, wanted.Override)
	}
	return changes
}

// SetsPolicy reports whether a create or an update also sets the stack's policy.
func (s Safeguards) SetsPolicy() bool { return len(s.Policy)+len(s.UncomparedPolicy) > 0 }
