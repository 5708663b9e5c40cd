package template

import "slices"

// condition returns true, false, or what is left of a condition that depends on an unknown value.
func (r *resolver) condition(name string) any {
	if _, isMet := r.conditions[name]; !isMet {
		r.conditions[name] = symbol("${" + name + "}") // What a condition that refers to itself finds.
		if definition := r.section("Conditions")[name]; definition != nil {
			r.conditions[name] = r.decide(definition)
		}
	}
	return r.spend(r.conditions[name])
}

func (r *resolver) decide(expression any) any {
	for function, argument := range mapping(expression) {
		if len(mapping(expression)) > 1 {
			break
		}
		switch function {
		case "Condition":
			name, _ := scalarText(argument)
			return r.condition(name)
		case "Fn::Equals":
			sides := list(r.resolve(argument))
			if len(sides) == 2 && !slices.ContainsFunc(sides, func(side any) bool { return contains(side, isUnresolved) }) {
				return alike(sides[0], sides[1], sameText)
			}
			return unresolved(function, sides)
		case "Fn::Contains", "Fn::EachMemberEquals", "Fn::EachMemberIn":
			return decideMembership(function, list(r.resolve(argument)))
		case "Fn::Not", "Fn::And", "Fn::Or":
			return r.combine(function, list(argument))
		}
	}
	value := r.resolve(expression)
	if text, _ := scalarText(value); text == "true" || text == "false" {
		return text == "true"
	}
	return value
}

func (r *resolver) combine(function string, operands []any) any {
	var undecided []any
	for _, operand := range operands {
		verdict := r.decide(operand)
		switch truth, isDecided := verdict.(bool); {
		case !isDecided:
			undecided = append(undecided, verdict)
		case function == "Fn::Not":
			return !truth
		case truth == (function == "Fn::Or"):
			return truth
		}
	}
	if undecided != nil {
		return unresolved(function, undecided)
	}
	return function == "Fn::And"
}

// decideMembership works out the functions that only Rules have.
func decideMembership(function string, sides []any) any {
	if len(sides) != 2 || contains(sides, isUnresolved) {
		return unresolved(function, sides)
	}
	members, among := list(sides[0]), []any{sides[1]}
	switch function {
	case "Fn::Contains":
		members, among = among, members
	case "Fn::EachMemberIn":
		among = list(sides[1])
	}
	for _, member := range members {
		if !slices.ContainsFunc(among, func(other any) bool { return alike(member, other, sameText) }) {
			return false
		}
	}
	return true
}

func sameText(a, b string) bool { return a == b }
