package keyschema.maven;

import java.io.File;
import java.util.ArrayList;
import java.util.List;
import org.apache.maven.plugin.MojoExecutionException;
import org.apache.maven.plugin.MojoFailureException;
import org.apache.maven.plugins.annotations.LifecyclePhase;
import org.apache.maven.plugins.annotations.Mojo;
import org.apache.maven.plugins.annotations.Parameter;

/** Generates the class with the schema's keys, and has it compiled. */
@Mojo(name = "generate", defaultPhase = LifecyclePhase.GENERATE_SOURCES, threadSafe = true)
public final class GenerateMojo extends KeyschemaMojo {
    /** The class, with its package. */
    @Parameter(required = true)
    private String className;

    /** Gives each field a type of its own. */
    @Parameter(defaultValue = "false")
    private boolean typedIds;

    /** The source folder that gets the class. */
    @Parameter(defaultValue = "${project.build.directory}/generated-sources/keyschema")
    private File outputDirectory;

    @Override
    public void execute() throws MojoExecutionException, MojoFailureException {
        File out = new File(outputDirectory, className.replace('.', '/') + ".java");
        var arguments = new ArrayList<>(List.of("generate", schema.getPath(), "--lang", "java", "--out", out.getPath()));
        if (className.contains(".")) {
            arguments.addAll(List.of("--package", className.substring(0, className.lastIndexOf('.'))));
        }
        if (typedIds) {
            arguments.add("--typed-ids");
        }
        run(arguments);
        project.addCompileSourceRoot(outputDirectory.getPath());
    }
}
