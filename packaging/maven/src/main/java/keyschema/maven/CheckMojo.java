package keyschema.maven;

import java.io.File;
import java.util.ArrayList;
import java.util.List;
import org.apache.maven.plugin.MojoExecutionException;
import org.apache.maven.plugin.MojoFailureException;
import org.apache.maven.plugins.annotations.LifecyclePhase;
import org.apache.maven.plugins.annotations.Mojo;
import org.apache.maven.plugins.annotations.Parameter;

/** Checks the schema, and fails the build at a key that is written by hand. */
@Mojo(name = "check", defaultPhase = LifecyclePhase.PROCESS_SOURCES, threadSafe = true)
public final class CheckMojo extends KeyschemaMojo {
    /** The folder of code to search. */
    @Parameter(defaultValue = "${project.basedir}/src/main")
    private File source;

    /** Lets warnings fail the build too. */
    @Parameter(defaultValue = "false")
    private boolean denyWarnings;

    @Override
    public void execute() throws MojoExecutionException, MojoFailureException {
        var arguments = new ArrayList<>(List.of("check", schema.getPath(), "--source", source.getPath()));
        if (denyWarnings) {
            arguments.add("--deny-warnings");
        }
        run(arguments);
    }
}
