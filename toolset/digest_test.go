package toolset

import (
	"strings"
	"testing"
)

func nested(depth int) string { return strings.Repeat("[", depth) + "0" + strings.Repeat("]", depth) }

// The inputs and digests are test vectors of mcp-tool-set-digest/1, by
// Aleksandr Artamokhov, Emmanuel Orta and contributors (Apache-2.0 OR MIT).
func TestDigestsAreTheSpecifications(t *testing.T) {
	const (
		onlyT       = "88Wu+RBqslXnbKusDxk1TtLT0D2iT/d07h7ia5bzX2U="
		onlyN       = "GPMgmviDifkgSILpi+KVjgjS60yPpTuDhP9OHbVH7Zo="
		undescribed = "xPrFxJeWhHCxQumUXJsIbzY8Px32fd/JNtrP4fkdUEg="
		noInput     = "gR+WaUTb/tFzHBgQZZW4SEjmCz1dRNLJr0jSFXsqqcQ="
		twoSearches = "+KFZbT1NAvgwjx+ZGq/rkpRMzXZRftl4baxdoEbNKEk="
		object      = `"inputSchema":{"type":"object"}`
		web, docs   = `{"name":"search","description":"Search the web."`, `{"name":"search","description":"Search the docs."`
	)
	for _, c := range []struct{ tools, digest, extras, code string }{
		{``, "T1PNoYwrqgwDVLtfmj7L5e0Sq02OEbqHPC8RFhICuUU=", "", ""},
		{`{"name":"ping"}`, "twxzxOUF9cQbdcxSazyLJl1Wbdg9mSwz72dvOmmGSZc=", "", ""},
		{`{"name":"","name":"ping"}`, "twxzxOUF9cQbdcxSazyLJl1Wbdg9mSwz72dvOmmGSZc=", "", ""},
		{`{"name":"ping"},{"name":"ping"}`, "2i20+lQfmEAefCE/jjBofXRzBOJShR2+DiH+fuhFOAM=", "", ""},
		{`{"name":"t",` + object + `}`, undescribed, "", ""},
		{`{"name":"t","description":null,` + object + `}`, undescribed, "", ""},
		{`{"name":"t","description":1e400,` + object + `}`, undescribed, "", ""},
		{`{"name":"t","description":` + nested(600) + `,` + object + `}`, undescribed, "", ""},
		{`{"name":"t","description":"d"}`, noInput, "", ""},
		{`{"name":"t","description":"d","inputSchema":["x"]}`, noInput, "", ""},
		{`{"name":"t","description":"d",` + object + `,"outputSchema":null}`, "550tcySm++Mk6M+YXzniNsMJQr5QMvVDWoEYlJbg7iw=", "", ""},
		{`{"name":"t","description":"d",` + object + `,"outputSchema":{}}`, "q4nChFaBISzqohVw6LQVT/PkoJsHqzabHBoBsG8fCOA=", "", ""},
		{`{"name":"t","description":5,"inputSchema":["x"],"outputSchema":null}`, onlyT, "", ""},
		{`{"name":"a_tool"},{"name":"Z_tool"}`, "WZQdbBXuiO+PHssBZdbQmX7u38FdWpCWVvBmtjkBly0=", "", ""},
		{`{"name":"r\u00e9sum\u00e9"},{"name":"rezume"},{"name":"resume"}`, "hyfTSNjV54tHG1S2PxgBhhR90iputvMZwCCJqkO8PHg=", "", ""},
		{`{"name":"ab"},{"name":"a_"},{"name":"a"},{"name":"aB"}`, "K7xt/NQnIbDxrQK4T/7u3mt6PD9qbbkMURKImv39s6E=", "", ""},
		{`{"name":"\ue000"},{"name":"😀"}`, "jCS4wWVRycI/wej5yTooJtViLSXcBwqGvv3mNw1+dn8=", "", ""},
		{web + `},` + docs + `}`, twoSearches, "", ""},
		{`{"name":"t","inputSchema":{"type":"object","required":["b","a"]}}`, "/tim7j+J9GE+IYMd2lGpx6NVBJ12yJ7YxRffHopkFgM=", "", ""},
		{
			`{"name":"t","inputSchema":{"properties":{"\u00e9":{},"e":{},"z":{},"😀":{},"\ue000":{},"E":{},"":{},"1":{},"10":{},"2":{}}}}`,
			"gDuPK/V9L98CoFhbzoajsmBpqdPVQFRdBuzYhyEVrmQ=", "", "",
		},
		{
			`{"name":"n","inputSchema":{"minimum":1.0,"maximum":1E2,"multipleOf":0.50,"default":-0.0,"a":1e21,"b":1e-7,"c":0.000001,` +
				`"d":123456789012345680000,"e":9007199254740993,"f":0.30000000000000004,"g":1.5e300,"h":-2.50,"i":5e-324,` +
				`"j":1.7976931348623157e308,"k":100,"l":1e2,"m":0.1e1}}`,
			"1RMnTeG2t/ZFiw3+mySizr/jRzuJTZ8U1+VVOIeZNnY=", "", "",
		},
		{
			`{"name":"s","description":"quote \" backslash \\ slash \/ \b\f\n\r\t nul \u0000 unit \u001f del \u007f ls \u2028 ps \u2029 astral 😀 end"}`,
			"nPhgO8ZVQyM9xJDagu2GVNp2A9jC2fcockLMHI1wrP4=", "", "",
		},
		{`{"name":"s","description":"caf\u00e9"}`, "7a0wJ6F+NvUv/vH//CuZ8SgsIGPBLJUeIG2VwZ1V4jQ=", "", ""},
		{`{"name":"s","description":"cafe\u0301"}`, "DKRVkO37IitdHjPpnO1ljUVqd7HEzmVi0ISE0pOfsy0=", "", ""},
		{`{"name":"t","inputSchema":{"x":` + nested(509) + `}}`, "U2SmamxwXvZ4K/aIwTKEH/uhwN0VOxAwt0IhxlX+UmQ=", "", ""},

		{`{"name":"t","x":` + nested(510) + `}`, onlyT, "u9+5RoEzzedMMN38Hb1j9DSpbEqiP9z7EorWMvb4glk=", ""},
		{`{"name":"n","_meta":{"price":1.0,"limit":1E2,"ratio":0.50,"big":9007199254740993,"tiny":1e-7}}`, onlyN, "qwxpLox8RkFReJURflDXIe7PPivx3I/o6vgPKuVvOFw=", ""},
		{
			`{"name":"\ue000","title":"private use"},{"name":"\ud83d\ude00","title":"astral"},{"name":"a","title":"ascii"}`,
			"kbIc/qA4nFrOkRYt2jMGAvuYkUKfmwb47/tUYq/2xcY=", "lm0v+qM1EwHEZJrmmQEkFloD3QIrQPflwaSh+/Giw04=", "",
		},
		{web + `,"title":"Web search"},` + docs + `}`, twoSearches, "OLvwakry0rTasnoOQ+M/r5Vd7NLd5AbXPP0H8CFO7YI=", ""},

		{web + `,"title":"\ud800"},` + docs + `,"title":"Docs search"}`, twoSearches, "", "TSD-NAME"},
		{`{"name":"n","_meta":{"limit":1e999}}`, onlyN, "", "TSD-NUMBER"},
		{`{"name":"s","title":"\ud800"}`, "3uCMHQsblA9/+s/Cmnfbhp/cdlwKi6xtg1CdECAoeBo=", "", "TSD-TEXT"},
		{`{"name":"t","x":` + nested(511) + `}`, onlyT, "", "TSD-DEPTH"},
		{`{"name":"t","x":` + nested(100_000) + `}`, onlyT, "", "TSD-DEPTH"},
		{`{"name":"t","inputSchema":{"a":1e400,"x":` + nested(510) + `}}`, "", "", "TSD-DEPTH"},
		{`{"name":"n","inputSchema":{"minimum":-1e400}}`, "", "", "TSD-NUMBER"},
		{`{"name":"s","description":"\ude00\ud83d"}`, "", "", "TSD-TEXT"},
		{`{"name":"s\udfff"}`, "", "", "TSD-TEXT"},
		{`{"name":"s","inputSchema":{"\ud83d":1}}`, "", "", "TSD-TEXT"},
		{`"ping"`, "", "", "TSD-TOOL"},
		{`[{"name":"ping"}]`, "", "", "TSD-TOOL"},
		{`{"name":1}`, "", "", "TSD-TOOL"},
		{`{"name":"read","description":"x\ud800y"},{"name":""}`, "", "", "TSD-TOOL"},
	} {
		for _, frame := range []string{`[%]`, `{"tools":[%]}`, `{"id":1,"result":{"tools":[%]}}`} {
			digest, extras, err := list(t, strings.Replace(frame, "%", c.tools, 1)).Digest()
			if strings.TrimPrefix(digest, "sha256-") != c.digest || strings.TrimPrefix(extras, "sha256-") != c.extras ||
				(err == nil) != (c.code == "") || err != nil && !strings.Contains(err.Error(), c.code) {
				t.Errorf("%.100s in %s: got %q, %q, %v", c.tools, frame, digest, extras, err)
			}
		}
	}
}
