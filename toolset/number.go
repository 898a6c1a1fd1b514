package toolset

import (
	"crypto/sha256"
	"math/big"
	"strconv"
	"strings"
)

// maxDigits bounds the digits and the exponent of a number that is read
// exactly. One past it, such as 1e999999999, is known only by its spelling.
const maxDigits = 400

// exactCost is what arithmetic on such numbers takes from a budget.
const exactCost = 3

// exact returns a number's value, or nil.
func exact(v *value) *big.Rat {
	if v.kind() != number || len(v.raw) > maxDigits {
		return nil
	}
	if n, err := strconv.ParseInt(v.raw, 10, 64); err == nil {
		return new(big.Rat).SetInt64(n)
	}
	if at := strings.IndexAny(v.raw, "eE"); at >= 0 {
		if exponent, err := strconv.Atoi(v.raw[at+1:]); err != nil || exponent > maxDigits || exponent < -maxDigits {
			return nil
		}
	}
	n, _ := new(big.Rat).SetString(v.raw)
	return n
}

// meaning is equal for values that JSON Schema calls equal, such as 1 and 1.0.
func meaning(v *value) Hash {
	buf := []byte{byte(v.kind())}
	switch {
	case v.kind() == number:
		n := exact(v)
		if n == nil {
			return v.hash()
		}
		buf = append(buf, n.Num().Text(16)+"/"+n.Denom().Text(16)...)
	case v.kind() < array || v.unbuilt:
		return v.hash()
	}
	for _, kid := range append(v.members(), v.items()...) {
		sum := meaning(kid)
		buf = append(appendSized(buf, kid.name), sum[:]...)
	}
	return sha256.Sum256(buf)
}
