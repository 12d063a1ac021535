// The recipe being edited, and its way to and from the recipe file's format.
// A column is an object with a `rule`, so that a new column keeps its rules when it is renamed.
class Draft {
  static DISTANCE_RULES = ["multiply", "divide", "log", "cycle", "rare_share", "scale", "weight"];
  static MEASURE_RULES = ["outliers", "outlier_test", "outlier_cutoff", "multiply", "divide", "log", "cycle", "scale"];

  constructor(recipe, sourceColumns, defaults) {
    const newColumn = (step) => ({ ...step, kind: "number", isFinal: true, rule: { role: "ignore" } });
    this.defaults = defaults;
    this.source = sourceColumns.map((column) => ({ ...column, isSource: true, rule: { role: "ignore" } }));
    this.derived = (recipe.derived ?? []).map(newColumn);
    this.aggregates = (recipe.group?.aggregates ?? []).map(newColumn);
    this.absent = [];
    this.filters = (recipe.filters ?? []).map((formula) => ({ formula }));
    this.settings = {
      scale: recipe.scale,
      unit_length: recipe.unit_length ?? false,
      drop_duplicates: Boolean(recipe.drop_duplicates),
      sample: recipe.sample ?? null,
      pca: recipe.pca ?? null,
    };
    const byName = new Map([...this.source, ...this.derived, ...this.aggregates].map((column) => [column.name.toLowerCase(), column]));
    const find = (name) => {
      if (!byName.has(name.toLowerCase())) {
        this.absent.push({ name, kind: "number", isAbsent: true, isFinal: true, rule: { role: "ignore" } });
        byName.set(name.toLowerCase(), this.absent.at(-1));
      }
      return byName.get(name.toLowerCase());
    };
    for (const step of [...this.derived, ...this.aggregates]) step.of &&= find(step.of);
    this.groupKeys = (recipe.group?.by ?? []).map(find);
    this.duplicateKeys = Array.isArray(recipe.drop_duplicates) ? recipe.drop_duplicates.map(find) : [];
    const { by, every, periods = [], fit = "each" } = recipe.split ?? {};
    this.split = { by: by && find(by), into: every ?? (periods.length ? "periods" : "values"), periods: periods.map((period) => ({ ...period })), fit };
    this.listed = (recipe.columns ?? []).flatMap(({ names, ...rule }) =>
      names.map((name) => Object.assign(find(name), { rule: { role: "feature", ...rule } })),
    );
  }

  static isNumber = (column) => column.kind === "integer" || column.kind === "number";
  static isMeasure = (column) => Draft.isNumber(column) && !column.rule.category;

  get isGrouped() {
    return this.groupKeys.length > 0;
  }

  get newColumns() {
    return [...this.derived, ...(this.isGrouped ? this.aggregates : [])];
  }

  get columns() {
    return [...this.absent, ...this.newColumns, ...this.source];
  }

  // After grouping, only keys, summaries and formulas over summaries are left.
  isSummarised(column) {
    return this.isGrouped && !column.isFinal && !this.groupKeys.includes(column);
  }

  roleOf(column) {
    return this.isSummarised(column) ? "ignore" : column.rule.role;
  }

  freeName(stem, except) {
    const taken = new Set(this.columns.filter((column) => column !== except).map(({ name }) => name.toLowerCase()));
    let name = stem;
    for (let number = 2; taken.has(name.toLowerCase()); number++) name = `${stem}_${number}`;
    return name;
  }

  // The rules that are in force. The others are remembered, in case the role or the type changes back.
  activeRule(column) {
    const rule = { ...column.rule, role: this.roleOf(column) };
    const isProfiled = rule.role === "feature" || rule.role === "describe";
    const dormant = [];
    if (rule.role !== "feature") dormant.push(...Draft.DISTANCE_RULES.filter((name) => name !== "cycle" || !isProfiled));
    if (!Draft.isMeasure(column)) dormant.push(...Draft.MEASURE_RULES);
    if (this.isSummarised(column) || (rule.outliers === "cap" && !isProfiled && rule.role !== "weight")) dormant.push("outliers");
    const takesAverage = Draft.isMeasure(column) && (isProfiled || rule.role === "weight");
    if (["mean", "median"].includes(rule.fill) && !takesAverage) dormant.push("fill");
    const isInForce = ([name, value]) => !dormant.includes(name) && JSON.stringify(value) !== JSON.stringify(this.defaults[name]);
    return Object.fromEntries(Object.entries(rule).filter(isInForce).sort());
  }

  toRecipe() {
    const isWritten = (step) => step.formula?.trim() !== "";
    const names = (columns) => columns.map((column) => column.name);
    const toRule = ({ name, formula, part, take, of, date, as_of }) => ({
      name, formula, part, take, of: of?.name,
      date: part?.startsWith("days_") ? date : undefined,
      as_of: take === "recency" ? as_of : undefined,
    });
    const present = new Set(this.columns.filter(isWritten));
    const columns = [];
    let previous;
    // Features keep the recipe's order, which starting centres follow. New ones lead, as they do in the table.
    const added = this.newColumns.filter((column) => !this.listed.includes(column));
    for (const column of new Set([...added, ...this.listed, ...present])) {
      const rule = this.activeRule(column);
      const text = JSON.stringify(rule);
      if (!present.has(column) || text === '{"role":"ignore"}' || (column.isAbsent && rule.role === "ignore")) continue;
      if (text !== previous) columns.push({ names: [], ...rule });
      columns.at(-1).names.push(column.name);
      previous = text;
    }
    const { drop_duplicates, sample, ...settings } = this.settings;
    return {
      format: 1,
      derived: this.derived.filter(isWritten).map(toRule),
      filters: this.filters.filter(isWritten).map((step) => step.formula),
      drop_duplicates: drop_duplicates && (this.duplicateKeys.length ? names(this.duplicateKeys) : true),
      group: this.isGrouped ? { by: names(this.groupKeys), aggregates: this.aggregates.map(toRule) } : null,
      sample: sample ?? 1,
      columns,
      ...settings,
      split: this.splitRule(),
    };
  }

  splitRule() {
    const { by, into, fit } = this.split;
    if (!by) return null;
    if (into !== "periods") return { by: by.name, every: into === "values" ? null : into, fit };
    return { by: by.name, periods: this.split.periods.map(({ start, end, name }) => ({ start: start ?? "", end: end ?? "", name })), fit };
  }
}
