"""Common names of people, in lower case and without accents.

The lists need not be complete, since a part of a column's values speaks for the rest. They leave out
names that are more often ordinary words, such as May, Will and Green.
"""

_GIVEN = """
    aaron abdul abdullah abigail adam adrian adriana agnes agnieszka ahmad ahmed aiden aisha akira alan
    albert alberto alejandra alejandro alessandro alex alexander alexandra alexandre alexei alfred ali
    alice alicia alina alison amal amanda amelia amina amir amit amy ana ananya anastasia anders andre
    andrea andreas andrei andres andrew andrzej andy angela anil anita anja anjali ann anna anne annie
    anthony antoine anton antonio arjun arthur ashley astrid aya ayesha ayse barbara beatriz becky ben
    benjamin bernard beth betty bianca bill bjorn bo bob bobby boris brad brandon brenda brian bruce bruno
    bryan caleb camila camille carl carla carlos carmen carol caroline carolyn catherine cecilia charles
    charlie charlotte cheryl chiara chidi chinedu chloe chris christian christina christine christopher
    cindy claire clara claudia colin connor craig cristina cynthia dan dana daniel daniela danielle darren
    dave david deborah debra deepak deepika denis denise dennis derek diana diane diego dieter dimitri
    divya dmitri dmitry dominic donald donna doris dorothy douglas dylan ed eduardo edward elena eleni eli
    elias elif elijah elisa elizabeth ella ellen elsa emeka emil emilia emily emma emmanuel emre enrique
    eric erica erik erika erin esther ethan eugene eva eve evelyn fabio farah fatima fatma federico felipe
    felix fernanda fernando finn fiona flo frances francesca francesco francis francisco francois frank
    franz fred frederick freya gabriel gabriela gareth gary gemma george gerald giovanni giulia giuseppe
    gloria gordon grace graham greg gregory greta guillaume guillermo gustavo hamza hana hanna hannah hans
    harold harry haruto hassan heather hector heidi helen helena helga henri henrik henry hiroshi holly
    hugo hussein ian ibrahim igor imran ines ingrid irene irina isaac isabel isabella isabelle ivan ivana
    jack jacob jacqueline jacques jakub jamal james jamie jan jane janet janice jasmine jason javier jean
    jeff jeffrey jennifer jenny jens jeremy jerry jesse jessica jill jim jimmy jing joan joanna joao joe
    joel johan johann johanna john johnny jon jonas jonathan jorge jose josef joseph josh joshua joyce
    juan judith judy julia julian julie julien jun jurgen justin kamal karen karim karin karl katarzyna
    kate katharina katherine kathleen kathryn kathy katie kayla keith kelly ken kenji kenneth kevin khalid
    kim kimberly klaus kofi krishna kristin krzysztof kwame kyle lakshmi larry lars laura lauren lawrence
    layla lea leah lei leila lena leo leon leonardo li liam lily linda lindsay ling lisa liz lorenzo lori
    louis louise luca lucas lucia lucy luis luisa lukas luke lydia lynn magdalena mahmoud malik mallory
    manuel marc marcel marcin marco marcos marcus margaret maria mariam mariana marie marina mario marion
    mark marko markus marta martha martin martina mary maryam mateo matt matteo matthew matthias max maya
    megan mehmet mei melanie melissa mia michael michal michel michelle miguel mike mikhail ming miriam
    mohamed mohammad mohammed molly monica monika muhammad mustafa nadia nancy naomi natalia natalie
    natasha nathan neha neil ngozi nicholas nick nicola nicolas nicole nikhil nikita nikolai nils nina
    noah noor nora ola oleg olga oliver olivia olivier omar oscar owen pablo pamela paolo patricia patrick
    paul paula pavel pedro peggy peter petra philip philipp philippe phillip pierre piotr pooja pradeep
    priya rachel rafael rahul raj rajesh ralph ramesh ramon randy raul ravi raymond rebecca renata ricardo
    richard rick rita rob robert roberto robin rodrigo roger rohan ronald rosa roy russell ruth ryan
    sabine sakura sally salma sam samantha samir samuel sandeep sandra sanjay sara sarah satoshi scott
    sean sebastian sergei sergey sergio shannon sharon shawn shirley silvia simon simone siobhan sneha
    sofia sonia sophia sophie stacy stefan stefano stephanie stephen steve steven stuart sue sunil sunita
    suresh susan susanne sven svetlana sylvia takashi tammy tanya tara tariq taro tatiana ted teresa terry
    thabo theo theresa thomas tiffany tim timothy tina tobias todd tom tomas tomasz tony tracy travis
    trent trevor tyler ursula uwe valentina valeria valerie vanessa vera veronica victor victoria vijay
    vikram viktor vincent vivek vladimir walter wayne wei wendy william wolfgang xavier xin yan yasmin
    yosef youssef yuki yuri yusuf yvonne zachary zainab zara zeynep zoe
"""
_FAMILY = """
    abe abel adams adeyemi agarwal ahmed alexander ali allen alvarez anderson andersson bailey baker
    banerjee barnes bauer becker bell bennett berg bernard bianchi brooks brown bui campbell carter
    castillo castro chan chang chavez chen cho choi clark cohen cole collins cook cooper costa cox cruz
    das davies davis demir diallo diaz doe dubois dunn durand edwards eriksson esposito evans fernandes
    fernandez ferreira fischer fisher flores foster garcia gomez gonzales gonzalez graham gupta gutierrez
    hall hansen harris hassan hayashi henderson hernandez hoang hoffmann hopper howard huang hughes
    hussain inoue ito ivanov ivanova iyer jackson jansen jenkins jensen jimenez johansson johnson jones
    joshi kang kato kaur kaya kelly khan kim kobayashi koch kovacs kowalska kowalski kumar larsen lee
    lefebvre levy lewis li lim lin liu lopez lovelace martin martinez mehta mendoza mensah meyer miller
    mitchell moore morales moreau moreno morgan morris mueller muller murphy myers nair nakamura nelson
    nguyen nielsen nilsson novak nowak obrien oconnor okafor okeke okonkwo oliveira olsen ortiz parker
    patel pereira perez perry peterson petrov petrova pham phillips popov powell rahman ramirez ramos rao
    reddy reed reyes ricci richardson richter rivera roberts robinson rodrigues rodriguez roe rogers
    romano romero ross rossi ruiz russo saito sanchez sanders santos sasaki sato schmidt schneider schulz
    scott shah sharma silva singh smirnov smith souza stewart sullivan suzuki takahashi tan tanaka taylor
    thomas thompson torres tran turing turner vargas vasquez verma wagner walker walsh wang ward watanabe
    watson weber williams wilson wong wright wu xu yamada yamamoto yang yilmaz yoshida zhang zhao zhou zhu
"""

GIVEN_NAMES = frozenset(_GIVEN.split())
FAMILY_NAMES = frozenset(_FAMILY.split())
