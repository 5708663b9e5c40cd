package mask

// A fingerprint identifies a text by Rabin and Karp's hash. Should two texts ever share one, the
// cost is a mask too many.
type fingerprint struct {
	length int
	hash   uint64
}

const base = 0x100000001b3

func fingerprintOf(text string) fingerprint {
	f := fingerprint{length: len(text)}
	for i := range len(text) {
		f.hash = f.hash*base + uint64(text[i])
	}
	return f
}

// prefixHashes gives the fingerprint of any part of a text in constant time.
type prefixHashes []struct{ hash, power uint64 }

func hashPrefixes(text string) prefixHashes {
	prefixes := make(prefixHashes, len(text)+1)
	prefixes[0].power = 1
	for i := range len(text) {
		prefixes[i+1].hash = prefixes[i].hash*base + uint64(text[i])
		prefixes[i+1].power = prefixes[i].power * base
	}
	return prefixes
}

func (p prefixHashes) of(start, end int) fingerprint {
	return fingerprint{end - start, p[end].hash - p[start].hash*p[end-start].power}
}
