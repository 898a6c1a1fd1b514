package toolset

// Reason names the rule that gave a [Detail] its severity. Each reason has one
// severity; docs/changes.md lists them.
type Reason string

const (
	toolRemoved       Reason = "tool-removed"
	toolRenamed       Reason = "tool-renamed"
	toolShadowed      Reason = "tool-shadowed"
	parameterRemoved  Reason = "parameter-removed"
	parameterRenamed  Reason = "parameter-renamed"
	parameterRequired Reason = "parameter-required"
	typeNarrowed      Reason = "type-narrowed"
	enumNarrowed      Reason = "enum-narrowed"
	boundNarrowed     Reason = "bound-narrowed"
	constraintAdded   Reason = "constraint-added"
	defaultChanged    Reason = "default-changed"
	defaultRemoved    Reason = "default-removed"
	outputRemoved     Reason = "output-removed"
	outputOptional    Reason = "output-optional"
	outputWidened     Reason = "output-widened"
	executionChanged  Reason = "execution-changed"
	headerRequired    Reason = "header-required"
	headerInvalid     Reason = "header-invalid"
	schemaUnproven    Reason = "schema-unproven"

	toolAdded         Reason = "tool-added"
	parameterAdded    Reason = "parameter-added"
	parameterOptional Reason = "parameter-optional"
	typeWidened       Reason = "type-widened"
	enumWidened       Reason = "enum-widened"
	boundWidened      Reason = "bound-widened"
	patternWidened    Reason = "pattern-widened"
	constraintRemoved Reason = "constraint-removed"
	outputAdded       Reason = "output-added"
	outputNarrowed    Reason = "output-narrowed"

	descriptionChanged Reason = "description-changed"
	titleChanged       Reason = "title-changed"
	annotationChanged  Reason = "annotation-changed"
	defaultStated      Reason = "default-stated"
	defaultReordered   Reason = "default-reordered"
	valueChanged       Reason = "value-changed"
	malformedEntry     Reason = "malformed-entry"

	volatileValue  Reason = "volatile-value"
	orderChanged   Reason = "order-changed"
	defaultSpelled Reason = "default-spelled"
	generatorNoise Reason = "generator-noise"
	respelled      Reason = "respelled"
)

var severityOf = map[Reason]Severity{
	toolRemoved: Breaking, toolRenamed: Breaking, toolShadowed: Breaking,
	parameterRemoved: Breaking, parameterRenamed: Breaking, parameterRequired: Breaking,
	typeNarrowed: Breaking, enumNarrowed: Breaking, boundNarrowed: Breaking, constraintAdded: Breaking,
	defaultChanged: Breaking, defaultRemoved: Breaking,
	outputRemoved: Breaking, outputOptional: Breaking, outputWidened: Breaking,
	executionChanged: Breaking, headerRequired: Breaking, headerInvalid: Breaking, schemaUnproven: Breaking,

	toolAdded: Additive, parameterAdded: Additive, parameterOptional: Additive,
	typeWidened: Additive, enumWidened: Additive, boundWidened: Additive, patternWidened: Additive, constraintRemoved: Additive,
	outputAdded: Additive, outputNarrowed: Additive,

	descriptionChanged: Wording, titleChanged: Wording, annotationChanged: Wording,
	defaultStated: Wording, defaultReordered: Wording, valueChanged: Wording, malformedEntry: Wording,

	volatileValue: Noise, orderChanged: Noise, defaultSpelled: Noise, generatorNoise: Noise, respelled: Noise,
}
