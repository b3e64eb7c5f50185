import java.util.*;
import java.util.stream.*;

/** Uses the common parts of the language, so that compiling it loads most of the compiler. */
public class Sample {
    enum Colour { RED, GREEN }

    public static void main(String[] args) throws Exception {
        Map<Colour, List<String>> words = new HashMap<>();
        try (Scanner in = new Scanner(System.in)) {
            while (in.hasNext()) {
                words.computeIfAbsent(Colour.RED, key -> new ArrayList<>()).add(in.next());
            }
        }
        for (Colour colour : words.keySet()) {
            switch (colour) {
            case RED:
                System.out.println(colour + ": " + words.get(colour).stream()
                        .map(String::trim).collect(Collectors.joining(" ")));
                break;
            default:
                System.out.printf("%d%n", args.length > 0 ? 1 : 2);
            }
        }
    }
}
