package keyschema.maven;

import java.io.BufferedReader;
import java.io.File;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import javax.inject.Inject;
import org.apache.maven.plugin.AbstractMojo;
import org.apache.maven.plugin.MojoExecutionException;
import org.apache.maven.plugin.MojoFailureException;
import org.apache.maven.plugins.annotations.Parameter;
import org.apache.maven.project.MavenProject;
import org.eclipse.aether.RepositorySystem;
import org.eclipse.aether.RepositorySystemSession;
import org.eclipse.aether.artifact.DefaultArtifact;
import org.eclipse.aether.resolution.ArtifactRequest;
import org.eclipse.aether.resolution.ArtifactResolutionException;

/** Resolves the binary for this platform from the plugin repositories, and runs it. */
abstract class KeyschemaMojo extends AbstractMojo {
    /** The schema file. */
    @Parameter(defaultValue = "${project.basedir}/keys.toml")
    File schema;

    @Parameter(defaultValue = "${project}", readonly = true)
    MavenProject project;

    @Parameter(defaultValue = "${plugin.version}", readonly = true)
    private String version;

    @Parameter(defaultValue = "${repositorySystemSession}", readonly = true)
    private RepositorySystemSession session;

    @Inject
    private RepositorySystem repositories;

    /** The names that protoc's artifacts have for platforms. */
    private static String classifier() {
        String os = System.getProperty("os.name").toLowerCase(Locale.ROOT).split(" ")[0];
        String arch = System.getProperty("os.arch");
        return os.replace("mac", "osx") + "-" + arch.replace("amd64", "x86_64").replace("aarch64", "aarch_64");
    }

    private File binary() throws MojoExecutionException {
        var artifact = new DefaultArtifact("keyschema", "keyschema", classifier(), "exe", version);
        try {
            var request = new ArtifactRequest(artifact, project.getRemotePluginRepositories(), null);
            File file = repositories.resolveArtifact(session, request).getArtifact().getFile();
            if (!file.canExecute() && !file.setExecutable(true)) {
                throw new MojoExecutionException("cannot make " + file + " executable");
            }
            return file;
        } catch (ArtifactResolutionException error) {
            throw new MojoExecutionException("no plugin repository has keyschema for " + classifier(), error);
        }
    }

    /** Fails the build with the diagnostics unless the command succeeds. */
    void run(List<String> arguments) throws MojoExecutionException, MojoFailureException {
        var command = new ArrayList<>(List.of(binary().getPath()));
        command.addAll(arguments);
        try {
            Process process = new ProcessBuilder(command).directory(project.getBasedir()).redirectErrorStream(true).start();
            String output;
            try (BufferedReader reader = process.inputReader(StandardCharsets.UTF_8)) {
                output = String.join("\n", reader.lines().toList());
            }
            if (process.waitFor() != 0) {
                throw new MojoFailureException("keyschema " + arguments.get(0) + " failed:\n" + output);
            }
            output.lines().forEach(getLog()::info);
        } catch (IOException error) {
            throw new MojoExecutionException("cannot run " + command.get(0), error);
        } catch (InterruptedException error) {
            Thread.currentThread().interrupt();
            throw new MojoExecutionException("keyschema was interrupted", error);
        }
    }
}
