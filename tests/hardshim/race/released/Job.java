import java.io.*;

public class Job {
    public static void main(String[] arguments) throws IOException {
        new FileWriter("tmp/marker." + ProcessHandle.current().pid()).close();
    }
}
