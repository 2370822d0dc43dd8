package io.tidemark.web;

import io.quarkus.qute.CheckedTemplate;
import io.quarkus.qute.TemplateInstance;
import io.tidemark.copy.Indexes;
import io.tidemark.run.Plan;
import java.util.List;

/** The templates, which the build checks against these types. They escape every value. */
@CheckedTemplate(basePath = "pages", defaultName = CheckedTemplate.HYPHENATED_ELEMENT_NAME)
final class Pages {
    static final String HTML = "text/html;charset=UTF-8";

    private Pages() {}

    static native TemplateInstance overview(OverviewPage page);

    static native TemplateInstance job(JobPage page);

    static native TemplateInstance plan(Plan plan);

    static native TemplateInstance indexes(List<Indexes.Entry> indexes);

    static native TemplateInstance signIn(String next, boolean wrong);

    static native TemplateInstance failure(String cause);
}
