package playbook

// Cache keeps a value for this task, and for the launcher to hand to later ones.
func (p *Part) Cache(key, value string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.cached == nil {
		p.cached = map[string]string{}
	}
	p.cached[key] = value
}

// Cached returns the value that this task has cached, or else the one that an earlier task has.
func (p *Part) Cached(key string) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if value, isOwn := p.cached[key]; isOwn {
		return value
	}
	return p.run.Cache[key]
}
