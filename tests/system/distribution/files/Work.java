import java.nio.file.Files;
import java.nio.file.Path;

/** Copies its own memory map through a temp file and a child process. */
public class Work {
    public static void main(String[] arguments) throws Exception {
        Path copy = Files.createTempFile("work", null);
        Files.writeString(copy, Files.readString(Path.of("/proc/self/maps")));
        int status = new ProcessBuilder("cat", copy.toString()).inheritIO().start().waitFor();
        Files.delete(copy);
        System.exit(status);
    }
}
